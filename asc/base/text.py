"""Users' text in Markdown, CSV and tab-separated lines, where it must stay text."""

import re

_CONTROLS = {ord("\t"): "\\t", ord("\n"): "\\n", ord("\r"): "\\r", ord("\x1b"): "\\x1b"}


def one_line(text: str) -> str:
    return text.translate(_CONTROLS)


def markdown(text: str) -> str:
    """An underscore inside a word means nothing to Markdown, so it stays."""
    return re.sub(r"([\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", one_line(text))


def spreadsheet_cell(text: str) -> str:
    """A spreadsheet would run what starts like a formula."""
    is_formula = re.match(r"\s*[=+\-@]|[\t\r]", text) and not re.fullmatch(r"[+-]?[\d.]+", text)
    return f"'{text}" if is_formula else text
