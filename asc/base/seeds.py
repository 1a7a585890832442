"""Seeds that follow from what is computed, never from which job computes it."""

from asc.base.files import value_digest


def derive_seed(*names: object) -> int:
    return int(value_digest(names)[:15], 16)
