"""A caption's attention as a figure for a paper."""

import math
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from vidcap.explain.attention_maps import REGION_COLOURS, region_maps
from vidcap.explain.explanation import Explanation
from vidcap.media.jobs import Pixels
from vidcap.systems.trace import Weights

# In inches. Panels are placed by hand, so that each frame keeps its shape and stands exactly over
# its column of weights.
_FRAME, _WORD, _STREAM, _GAP, _LEGEND = 1.2, 0.24, 0.7, 0.08, 0.1
_ALL_FRAMES, _LEGEND_TITLE, _SMALL_LINE = 10, 1.6, 0.16


def attention_figure(explanation: Explanation) -> Figure:
    """The panels and labels lie around a canvas of one inch: save with `bbox_inches="tight"`."""
    trace, pixels = explanation.trace, explanation.frames.pixels
    words = explanation.caption.tokens
    width = min(_FRAME * len(pixels), _ALL_FRAMES)
    strip_height = width / len(pixels) * pixels.shape[1] / pixels.shape[2]
    words_height = _WORD * len(words)
    figure = Figure(figsize=(1, 1))

    lowest = _strip(_panel(figure, 0, 0, width, strip_height), list(pixels))
    top = strip_height + _GAP
    if trace.regions is not None:
        lowest = _strip(
            _panel(figure, 0, top, width, strip_height), region_maps(pixels, trace.regions)
        )
        scale = ScalarMappable(Normalize(0, trace.regions.max()), REGION_COLOURS)
        place = _panel(figure, width + _GAP, 0, _LEGEND, top + strip_height)
        _legend(place, scale, "Weight of\neach region", "vertical")
        top += strip_height + _GAP
    legends_top = top + words_height + 0.4
    if trace.frames is not None:
        lowest = _panel(figure, 0, top, width, words_height)
        scale = _heat_map(lowest, trace.frames, trace.frames.max())
        lowest.set_yticks(range(len(words)), words)
        legend_width = min(width, 2.5)
        place = _panel(figure, (width - legend_width) / 2, legends_top, legend_width, _LEGEND)
        _legend(place, scale, "Weight of each frame", "horizontal")
    times = [f"{seconds:.2f} s" for seconds in explanation.frames.seconds]
    lowest.set_xticks(range(len(times)), times, fontsize="small" if len(times) < 12 else "x-small")

    if trace.streams is not None:
        names = [textwrap.fill(name, 9) for name in explanation.stream_labels]
        streams_width = max(_STREAM * len(names), _LEGEND_TITLE)
        left = max(width, _LEGEND_TITLE) + (0.25 if trace.frames is not None else 1.2)
        panel = _panel(figure, left, top, streams_width, words_height)
        scale = _heat_map(panel, trace.streams, 1)
        panel.set_xticks(range(len(names)), names, fontsize="small")
        if trace.frames is None:
            panel.set_yticks(range(len(words)), words)
        legends_top += 0.14 * max(name.count("\n") for name in names)
        place = _panel(figure, left, legends_top, streams_width, _LEGEND)
        _legend(place, scale, "Share of each stream", "horizontal")

    caption = textwrap.fill(explanation.caption.text, max(40, math.floor(9 * width)))
    source = f"Model: {explanation.model}" if explanation.model else ""
    notes = textwrap.wrap(" ".join(explanation.notes), max(55, math.floor(14 * width)))
    for line, text in enumerate(reversed([source, *notes])):
        height = 0.1 + _SMALL_LINE * line
        figure.text(width / 2, height, text, ha="center", va="bottom", size="small", color="0.35")
    figure.text(width / 2, height + 0.24, caption, ha="center", va="bottom", size="large")
    return figure


def _panel(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """`top` is counted downwards from the top of the frames."""
    return figure.add_axes((left, -top - height, width, height))


def _strip(panel: Axes, pictures: list[Pixels]) -> Axes:
    extent = (-0.5, len(pictures) - 0.5, 0, 1)
    panel.imshow(np.hstack(pictures), extent=extent, aspect="auto")
    panel.vlines(np.arange(1, len(pictures)) - 0.5, 0, 1, color="white", linewidth=1.5)
    return _bare(panel)


def _heat_map(panel: Axes, weights: Weights, largest: float) -> ScalarMappable:
    scale = Normalize(0, largest)
    return _bare(panel).imshow(weights, "Blues", scale, aspect="auto", interpolation="nearest")


def _bare(panel: Axes) -> Axes:
    panel.set(xticks=[], yticks=[])
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    return panel


def _legend(place: Axes, scale: ScalarMappable, title: str, orientation: str) -> None:
    place.figure.colorbar(
        scale,
        place,
        orientation=orientation,
        label=title,
        ticks=MaxNLocator(4, steps=[1, 2, 5, 10]),
        format=PercentFormatter(1, decimals=0 if scale.get_clim()[1] > 0.04 else 1),
    )
    place.tick_params(labelsize="small")
