"""Kaldi's matrices and vectors on a stream. This is the only module that imports kaldiio.

kaldiio unpickles some entries and returns truncated ones short, so it only ever sees bytes whose
header and length have been checked here.
"""

import struct
from io import BytesIO
from typing import IO

import numpy as np

from asc.base.arrays import Array
from asc.base.errors import AscError

BINARY = b"\0B"
MAX_BYTES = 2**31

_PLAIN = {b"FM": "<f4", b"FV": "<f4", b"DM": "<f8", b"DV": "<f8"}
_COMPRESSED_BYTES = {b"CM": 1, b"CM2": 2, b"CM3": 1}
_CODES = 256  # of a column in the form CM
_SIZED_INT = np.dtype([("size", "u1"), ("value", "<i4")])


def read_exactly(stream: IO[bytes], size: int) -> bytes:
    if not 0 <= size <= MAX_BYTES:
        raise AscError(f"a header claims {size} bytes; the limit is 2 GiB")
    content = stream.read(size)
    if len(content) < size:
        raise AscError(f"truncated: {size} bytes expected, {len(content)} found")
    return content


def read_word(stream: IO[bytes]) -> bytes:
    """The next word and the one blank after it; empty at the end of the stream."""
    word = bytearray()
    while (byte := stream.read(1)) and not (word and byte.isspace()):
        word += byte.strip()
        if len(word) > 4096:
            raise AscError("not in Kaldi's format: a key is longer than 4096 bytes")
    return bytes(word)


def read_int(stream: IO[bytes]) -> int:
    size, value = struct.unpack("<bi", read_exactly(stream, 5))
    if size != 4:
        raise AscError("not in Kaldi's format: expected a 32-bit integer")
    return int(value)


def pack_int(value: int) -> bytes:
    return struct.pack("<bi", 4, value)


def read_object(stream: IO[bytes]) -> Array:
    """One value of a table: a matrix, a vector or an integer vector, in binary or text."""
    first = read_exactly(stream, 1)
    if first != BINARY[:1]:
        return read_text_array(stream, first)
    if read_exactly(stream, 1) != BINARY[1:]:
        raise AscError("not in Kaldi's format: a damaged binary marker")
    first = read_exactly(stream, 1)
    if first == b"\4":
        (length,) = struct.unpack("<i", read_exactly(stream, 4))
        return np.frombuffer(read_exactly(stream, 5 * length), _SIZED_INT)["value"].copy()
    return read_binary_array(stream, first)


def read_binary_array(stream: IO[bytes], first: bytes = b"") -> Array:
    kind = first + read_word(stream)
    if kind in _PLAIN:
        shape = [read_int(stream) for _ in range(2 if kind.endswith(b"M") else 1)]
        _check_shape(*shape)
        dtype = np.dtype(_PLAIN[kind])
        size = shape[0] * (shape[1] if len(shape) == 2 else 1) * dtype.itemsize
        return np.frombuffer(read_exactly(stream, size), dtype).reshape(shape)
    if kind not in _COMPRESSED_BYTES:
        raise AscError(f"not a Kaldi matrix or vector: it starts with {kind[:8]!r}")
    header = read_exactly(stream, 16)
    rows, columns = struct.unpack("<ii", header[8:])
    _check_shape(rows, columns)
    percentiles = read_exactly(stream, 8 * columns if kind == b"CM" else 0)
    codes = read_exactly(stream, rows * columns * _COMPRESSED_BYTES[kind])
    if kind != b"CM" or rows < 3 * _CODES:
        return _decompress(kind, header + percentiles + codes)
    # For a long matrix, it is faster to decompress each column's possible codes, and look them up.
    header = header[:8] + struct.pack("<ii", _CODES, columns)
    table = _decompress(kind, header + percentiles + bytes(range(_CODES)) * columns)
    places = np.frombuffer(codes, np.uint8).reshape(columns, rows).T.astype(np.intp, order="C")
    return table.take(places * columns + np.arange(columns))


def _decompress(kind: bytes, content: bytes) -> Array:
    from kaldiio.matio import read_matrix_or_vector

    matrix = read_matrix_or_vector(BytesIO(BINARY + kind + b" " + content))
    return np.ascontiguousarray(matrix, np.float32)


def _check_shape(*shape: int) -> None:
    if min(shape) < 0:
        raise AscError(f"a header claims the size {shape}")


def read_text_array(stream: IO[bytes], first: bytes = b"") -> Array:
    line = first if first == b"\n" else first + stream.readline()
    try:
        if not line.lstrip().startswith(b"["):
            return np.array(line.split(), np.int32)
        rows = [line.lstrip()[1:]]
        while b"]" not in rows[-1]:
            rows.append(stream.readline())
            if not rows[-1]:
                raise AscError("truncated: a matrix lacks its closing ]")
        values = [row.replace(b"]", b"").split() for row in rows]
        return np.array(values[0] if len(rows) == 1 else [*filter(None, values)], np.float32)
    except (ValueError, OverflowError) as error:
        raise AscError(f"not a Kaldi matrix or vector: it starts with {line[:20]!r}") from error


def pack_array(array: Array) -> bytes:
    """A float matrix or vector in binary, without the marker that opens a table's value."""
    kind = (b"D" if array.dtype == np.float64 else b"F") + (b"M" if array.ndim == 2 else b"V")
    sizes = b"".join(map(pack_int, array.shape))
    return kind + b" " + sizes + array.astype(_PLAIN[kind], copy=False).tobytes()


def pack_object(array: Array) -> bytes:
    if array.dtype.kind == "f":
        return BINARY + pack_array(array)
    sized = np.empty(len(array), _SIZED_INT)
    sized["size"], sized["value"] = 4, array
    return BINARY + pack_int(len(array)) + sized.tobytes()


def pack_text(array: Array) -> bytes:
    def row(values: Array) -> str:
        return "".join(
            f"{value:.9g} " if array.dtype.kind == "f" else f"{value} " for value in values.tolist()
        )

    if array.dtype.kind != "f":
        return f"{row(array)}\n".encode()
    rows = (
        f" {row(array)}" if array.ndim == 1 else "".join(f"\n  {row(values)}" for values in array)
    )
    return f" [{rows}]\n".encode()
