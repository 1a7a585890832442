"""Class names, and the two labels that name no class."""

import unicodedata

UNKNOWN, NO_SIGNAL = "unknown", "no_signal"

_MARK = " (class)"


def label_key(label: str) -> str:
    """The same for labels that differ only in case, spacing, a full stop or stored accents."""
    key = "".join(unicodedata.normalize("NFKC", label).casefold().split())
    return key.removesuffix(".") or key


def is_rejection(label: str) -> bool:
    return label_key(label) in (UNKNOWN, NO_SIGNAL)


def printed_label(class_name: str) -> str:
    """A class that is really named `unknown` must not look like a rejection."""
    return class_name + _MARK if is_rejection(class_name) else class_name


def class_of(label: str) -> str:
    """Undoes `printed_label`."""
    plain = label.removesuffix(_MARK)
    return plain if is_rejection(plain) else label
