"""Users' text in Markdown, CSV and tab-separated lines, where it must stay text."""

import re
from pathlib import PureWindowsPath

_FORMULA = re.compile(r"[\s\"]*[=+\-@]|[\t\r]")
_CONTROLS = {ord("\t"): "\\t", ord("\n"): "\\n", ord("\r"): "\\r", ord("\x1b"): "\\x1b"}


def one_line(text: str) -> str:
    return text.translate(_CONTROLS)


def counted(count: int, one: str, several: str) -> str:
    return f"{count} {one if count == 1 else several}"


def without_folders(name: str) -> str:
    """Of an absolute path, only the last part: the rest may name a person or a client."""
    return PureWindowsPath(name).name if re.match(r"[/\\~]|[A-Za-z]:[/\\]", name) else name


def markdown(text: str) -> str:
    """An underscore inside a word means nothing to Markdown, so it stays."""
    return re.sub(r"([\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", one_line(text))


def spreadsheet_cell(text: str) -> str:
    """A spreadsheet would run what starts like a formula, also inside quotes."""
    is_formula = _FORMULA.match(text) and not re.fullmatch(r"[+-]?[\d.]+", text)
    return f"'{text}" if is_formula else text


def from_spreadsheet_cell(cell: str) -> str:
    """Undoes `spreadsheet_cell`, so that our own tables can be read back."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell
