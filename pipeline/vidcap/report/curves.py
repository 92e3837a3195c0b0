"""Training curves: as files for `dvc plots`, as lines for the page, and as pictures."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from vidcap.evaluation.results import Result
from vidcap.training.curves import Epoch, kept_epochs

Point = tuple[int, float]  # an epoch, and a value

_MEASURES = (
    ("Training loss", "loss", 1, ""),
    ("Self-critical reward", "reward", 1, ""),
    ("Validation loss", "val_loss", 1, ""),
    # The table's validation scores come from another search, so this chart names its own.
    ("Validation CIDEr-D", "val_cider", 100, ", with greedy search"),
)
# Each can be seen on white and on the dark theme. After ten systems they come again with dashes.
_COLOURS = (
    *("#2f7ed8", "#e8790c", "#2ca02c", "#e0393a", "#9a6fd0"),
    *("#a8705a", "#e066bb", "#858585", "#a3a314", "#12a9ba"),
)
_DASHES = ((), (6, 3), (2, 3))


@dataclass(frozen=True)
class Pen:
    """How one system's lines are drawn."""

    number: int
    colour: str
    dashes: tuple[int, ...]


@dataclass(frozen=True)
class SeedCurve:
    system: str
    seed: int
    points: list[Point]
    kept: Point | None  # None where the kept epoch is in a phase that lacks this measure


@dataclass(frozen=True)
class Axis:
    ticks: list[float]
    low: float
    high: float

    @classmethod
    def around(cls, values: Sequence[float], *, integer: bool = False) -> "Axis":
        low, high = min(values), max(values)
        margin = 0.04 * (high - low) or 0.5
        low, high = low - margin, high + margin
        locator = MaxNLocator(6, steps=[1, 2, 5, 10], integer=integer, min_n_ticks=1)
        ticks = [round(float(tick), 9) for tick in locator.tick_values(low, high)]
        return cls([tick for tick in ticks if low <= tick <= high], low, high)

    def percent(self, value: float) -> float:
        return round(100 * (value - self.low) / (self.high - self.low), 2)


@dataclass(frozen=True)
class Chart:
    title: str
    heading: str
    curves: list[SeedCurve]
    x: Axis
    y: Axis


def mean_curve(result: Result) -> list[dict[str, float]]:
    """For each epoch, the mean over the seeds that reached it."""
    epoch_means = []
    for number in sorted({epoch.epoch for epoch in result.curves}):
        means = {"epoch": float(number)}
        for _, name, _, _ in _MEASURES:
            values = [getattr(epoch, name) for epoch in result.curves if epoch.epoch == number]
            if known := [value for value in values if value is not None]:
                means[name] = sum(known) / len(known)
        epoch_means.append(means)
    return epoch_means


def pens(results: Mapping[str, Result]) -> dict[str, Pen]:
    """For each system that has curves."""
    names = [name for name, result in results.items() if result.curves]
    return {
        name: Pen(number, _COLOURS[number % 10], _DASHES[number // 10 % len(_DASHES)])
        for number, name in enumerate(names)
    }


def charts(results: Mapping[str, Result]) -> list[Chart]:
    """One for each measure that was recorded, with a curve for every seed."""
    drawn = []
    for title, measure, scale, remark in _MEASURES:
        curves = [
            curve
            for name, result in results.items()
            for kept in kept_epochs(result.curves)
            if (curve := _seed_curve(name, result.curves, kept, measure, scale)).points
        ]
        if curves:
            epochs, values = zip(*(p for curve in curves for p in curve.points), strict=True)
            x, y = Axis.around(epochs, integer=True), Axis.around(values)
            drawn.append(Chart(title, title + remark, curves, x, y))
    return drawn


def curve_pictures(results: Mapping[str, Result]) -> dict[str, bytes]:
    """An SVG for each title, which can stand alone in a paper."""
    return {chart.title: _picture(chart, pens(results)) for chart in charts(results)}


def _seed_curve(
    system: str, epochs: Sequence[Epoch], kept: Epoch, measure: str, scale: int
) -> SeedCurve:
    points = [
        (epoch.epoch, scale * value)
        for epoch in epochs
        if epoch.seed == kept.seed and (value := getattr(epoch, measure)) is not None
    ]
    kept_point = next((point for point in points if point[0] == kept.epoch), None)
    return SeedCurve(system, kept.seed, points, kept_point)


def _picture(chart: Chart, pen_by_system: Mapping[str, Pen]) -> bytes:
    # The salt gives the same bytes from the same curves.
    with rc_context({"svg.hashsalt": "vidcap", "text.parse_math": False}):
        figure = Figure(figsize=(5, 3.4))
        axes = figure.subplots()
        legend = {}
        for curve in chart.curves:
            pen = pen_by_system[curve.system]
            (legend[curve.system],) = axes.plot(
                *zip(*curve.points, strict=True),
                color=pen.colour,
                linestyle=(0, pen.dashes) if pen.dashes else "-",
                marker="." if len(curve.points) == 1 else "",
            )
            if curve.kept:
                axes.plot(*curve.kept, "o", color=pen.colour, markeredgecolor="black", zorder=3)
        legend["Kept epoch"] = Line2D([], [], marker="o", ls="", mfc="white", mec="black")
        axes.set(title=chart.heading, xlabel="Epoch", xticks=chart.x.ticks)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(legend.values(), legend, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        # The picture widens for long names, so that they take no room from the curves.
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None}, bbox_inches="tight")
    return svg.getvalue()
