"""An experiment that is a file of captions, from a system that was run elsewhere."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from vidcap.captioning.results import IMPORTED_MODEL, Predictions
from vidcap.config.params import at
from vidcap.datasets.dataset import stored_id
from vidcap.planning import layout
from vidcap.planning.layout import ImportedPlan, plan_file, read_record, user_path
from vidcap.scoring.caption_files import matched, read_predictions
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import digest, read_json, write_json, write_text
from vidcap.support.progress import note

Aliases = Mapping[str, Sequence[str]]


class UntrainedExperiment:
    """A row with no model of its own. DVC still wants an output of every stage."""

    def __init__(self, name: str) -> None:
        self.name = name

    def write_inputs(self) -> None:
        write_json(layout.INPUTS / self.name / "fit.json", {})
        write_json(layout.INPUTS / self.name / "test.json", {"clips": digest(self.clips())})

    def clips(self) -> object:
        """All that the captions depend on, besides the plan."""
        raise NotImplementedError

    def train(self, folder: Path) -> dict[int, float]:
        write_text(folder / "README.md", "Nothing is trained for this experiment.\n")
        return {}


class ImportedExperiment(UntrainedExperiment):
    def clips(self) -> dict[str, Aliases]:
        """Each clip's other names, by set: `val`, "" for the test split, and `also_test`'s."""
        aliases = read_json(layout.ALIASES)
        sets: dict[str, Iterable[str]] = {
            "": layout.read_captions("test"),
            **layout.read_other_tests(),
        }
        return {
            name: {id: aliases.get(stored_id(name, id), ()) for id in in_set}
            for name, in_set in sets.items()
        } | {"val": {id: aliases.get(id, ()) for id in layout.read_captions("val")}}

    def predict(self) -> Predictions:
        settings = read_record(ImportedPlan, plan_file("decode", self.name)).experiment
        files, clips = {"": settings.predictions, **settings.also_test}, self.clips()
        runs: list[dict[str, str]] = [{} for _ in settings.predictions]
        for test_set, paths in files.items():
            if len(paths) != len(runs):
                raise VidcapError(f"{self.name}: also_test.{test_set} needs {len(runs)} files")
            for run, path in zip(runs, paths, strict=True):
                captions = _captions_of(
                    user_path(path), clips[test_set], {} if test_set else clips["val"]
                )
                run |= {stored_id(test_set, id): caption for id, caption in captions.items()}
        if any(run.keys() != runs[0].keys() for run in runs):
            raise VidcapError(f"{self.name}: its files must all caption the same clips")
        return Predictions(
            model=IMPORTED_MODEL,
            captions={f"file-{number}": run for number, run in enumerate(runs, 1)},
            marks=("Run elsewhere: only its captions were scored here.",),
        )


def _captions_of(path: Path, test_clips: Aliases, val_clips: Aliases) -> dict[str, str]:
    """An id that could be either's is the test clip's."""
    predictions = read_predictions(path)
    with at(str(path)):
        captions, rest = matched(predictions, test_clips)
        if not captions:
            raise VidcapError(
                f"none of its ids ({some(rest, 3)}) is a test clip's ({some(test_clips, 3)})"
            )
        val_captions, strangers = matched({id: predictions[id] for id in rest}, val_clips)
    if strangers:
        note(f"{path}: left out {len(strangers)} captions of other clips ({some(strangers, 3)})")
    return val_captions | captions
