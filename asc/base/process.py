"""Whose process this is."""

#: Set by the `asc` command. In somebody else's program, we leave such things as threads alone.
is_ours = False
