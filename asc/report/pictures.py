"""Spectrograms with marked stretches, and timelines, as PNG files."""

import io
import math
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from asc.base.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: Start and end in seconds, a name, and the number of its colour; below 0 it is grey.
Stretch = tuple[float, float, str, int]


def colour(number: int) -> str:
    from matplotlib import colormaps, colors

    palette = [*range(0, 14, 2), 16, 18, *range(1, 14, 2), 17, 19]  # strong first, and no greys
    return "#b0b0b0" if number < 0 else colors.to_hex(colormaps["tab20"](palette[number % 18]))


def _levels(spectrogram: Floats) -> tuple[float, float]:
    """Digital silence lies far below all sound, and would wash the rest out."""
    high = float(spectrogram.max())
    return min(max(float(np.percentile(spectrogram, 1)), high - 16), high - 1e-3), high


def thumbnail(spectrogram: Floats, width: int = 500) -> bytes:
    from matplotlib.image import imsave

    columns = spectrogram[:: math.ceil(len(spectrogram) / width)].T
    low, high = _levels(spectrogram)
    image = io.BytesIO()
    imsave(image, columns, vmin=low, vmax=high, cmap="magma", origin="lower", format="png")
    return image.getvalue()


def draw_units(clips: Sequence[tuple[str, Floats, Sequence[Stretch]]]) -> bytes:
    """For each title, a spectrogram under its units. After Bai et al., figures 2 and 3."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 3 * len(clips)), layout="constrained")
    rows = figure.subplots(2 * len(clips), height_ratios=[1, 3.5] * len(clips))
    for (title, spectrogram, units), strip, axes in zip(clips, rows[::2], rows[1::2], strict=True):
        seconds, bands, (low, high) = units[-1][1], spectrogram.shape[1], _levels(spectrogram)
        extent = (0, seconds, 0, bands)
        axes.imshow(
            spectrogram.T,
            "magma",
            vmin=low,
            vmax=high,
            origin="lower",
            aspect="auto",
            extent=extent,
        )
        axes.vlines([start for start, *_ in units[1:]], 0, bands, "white", lw=0.5, alpha=0.7)
        axes.set(xlabel="seconds", ylabel="band")
        strip.set_title(title, loc="left", parse_math=False)
        strip.set(xlim=(0, seconds), ylim=(0, 1))
        strip.set_axis_off()
        for start, end, name, number in units:
            strip.axvspan(start, end, facecolor=colour(number), edgecolor="white", lw=0.5)
            if (share := (end - start) / seconds) > 0.007:
                style = {
                    "rotation": 90 * (share < 0.03),
                    "fontsize": 7,
                    "ha": "center",
                    "va": "center",
                }
                strip.text((start + end) / 2, 0.5, name, None, **style)
    return _png(figure)


def draw_timeline(title: str, stretches: Sequence[Stretch]) -> bytes:
    """A row for each label that occurs."""
    from matplotlib.figure import Figure

    labels, seconds = sorted({(name, number) for *_, name, number in stretches}), stretches[-1][1]
    unit, scale = (
        ("hours", 3600) if seconds > 7200 else ("minutes", 60) if seconds > 300 else ("seconds", 1)
    )
    figure = Figure(figsize=(12, 1.2 + 0.3 * len(labels)), layout="constrained")
    axes: Axes = figure.subplots()
    for row, (label, number) in enumerate(labels):
        spans = [(a / scale, (b - a) / scale) for a, b, name, _ in stretches if name == label]
        axes.broken_barh(spans, (row - 0.4, 0.8), color=colour(number))
    axes.set_yticks(range(len(labels)), [name for name, _ in labels], parse_math=False)
    axes.set(xlim=(0, seconds / scale), xlabel=unit, ylim=(len(labels) - 0.5, -0.5))
    axes.set_title(title, loc="left", parse_math=False)
    return _png(figure)


def _png(figure: "Figure") -> bytes:
    image = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
        figure.savefig(image, format="png", dpi=110)
    return image.getvalue()
