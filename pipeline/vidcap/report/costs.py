"""The columns that `report.columns` adds: what each model cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta

from vidcap.evaluation.results import Result
from vidcap.training.curves import kept_epochs


@dataclass(frozen=True)
class Column:
    title: str
    cells: dict[str, str]  # by experiment
    note: str


def cost_columns(
    keys: Sequence[str], results: Mapping[str, Result], training_seconds: Mapping[str, float]
) -> list[Column]:
    columns = {
        "parameters": Column(
            "Parameters",
            {name: _count(result.parameters) for name, result in results.items()},
            "Parameters: of the captioner or the whole ensemble, without the backbones.",
        ),
        "training_time": Column(
            "Training",
            {name: _clock(training_seconds.get(name)) for name in results},
            "Training: hours, minutes and seconds for one seed, on the machine that trained it.",
        ),
        "epoch": Column(
            "Epoch",
            {name: _epochs(result) for name, result in results.items()},
            "Epoch: the one that did best on validation, for each seed.",
        ),
    }
    return [columns[key] for key in dict.fromkeys(keys)]


def _count(parameters: int | None) -> str:
    if parameters is None:
        return "-"
    return f"{parameters / 1e6:.1f}M" if parameters >= 1e6 else f"{parameters:,}"


def _clock(seconds: float | None) -> str:
    return "-" if seconds is None else str(timedelta(seconds=round(seconds)))


def _epochs(result: Result) -> str:
    """A model that is fitted in one go has no epochs."""
    kept = (epoch for epoch in kept_epochs(result.curves) if result.curves[0].loss is not None)
    return ", ".join(str(epoch.epoch) for epoch in kept) or "-"
