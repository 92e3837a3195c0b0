"""What one experiment reads: its stores, and the clips that are in all of them."""

from pathlib import Path
from typing import TYPE_CHECKING

from vidcap.backbones.resolve import Extractable, embeds_text, resolve
from vidcap.backbones.weights import fetch
from vidcap.catalog.models import RetrievalSettings
from vidcap.config.sections import Feature, TrainParams
from vidcap.datasets.dataset import DataCard, stored_id
from vidcap.planning import layout
from vidcap.planning.extra_text import read_prepared
from vidcap.planning.layout import (
    DecodePlan,
    ExtractPlan,
    TrainPlan,
    plan_file,
    read_record,
    user_path,
)
from vidcap.planning.train_plans import word_vectors_file
from vidcap.store.cache import scratch
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import IMPORTED
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, read_json, write_json
from vidcap.text.glove import GLOVE

if TYPE_CHECKING:
    from vidcap.captioning.results import Predictions
    from vidcap.training.job import TrainingJob

_MARKS = {
    "extra_text": "Uses extra text: captions from outside the data set.",
    "init": "Started from a model that was trained before, perhaps on other data.",
}


class PlannedExperiment:
    def __init__(self, name: str) -> None:
        self.name = name
        self.plan = read_record(TrainPlan, plan_file("train", name))
        self.folders = {stream: layout.FEATURES / stream for stream in self.plan.streams}
        self._stores = {stream: FeatureStore(folder) for stream, folder in self.folders.items()}

    def captions(self, split: str) -> dict[str, tuple[str, ...]]:
        every = layout.read_captions(split)
        with_features = {id: texts for id, texts in every.items() if self._has_features(id)}
        if not with_features:
            raise VidcapError(
                f"{self.name}: none of the {len(every)} {split} clips has features in "
                f"{' and '.join(self.folders)}. Add their videos, or set dataset.splits"
            )
        return with_features

    def test_ids(self) -> list[str]:
        """Of every test set, as the stores name them."""
        others = layout.read_other_tests()
        ids = (stored_id(name, id) for name, clips in others.items() for id in clips)
        return [*self.captions("test"), *filter(self._has_features, ids)]

    def write_inputs(self) -> None:
        """Training depends on `fit.json` alone, so a new test clip retrains nothing."""
        fit_ids = [*self.captions("train"), *self.captions("val")]
        for part, ids in (("fit", fit_ids), ("test", self.test_ids())):
            streams = {
                stream: {
                    "recipe": store.recipe.key,
                    "clips": len(ids),
                    "features": digest([(id, store.index.entries[id].checksum) for id in ids]),
                }
                for stream, store in self._stores.items()
            }
            write_json(self._inputs(part), streams)

    def train(self, folder: Path) -> dict[int, float]:
        """Return the seconds that each seed took."""
        from vidcap.report.model_card import write_model_card
        from vidcap.training.experiment import train_experiment

        job = self.training_job()
        seconds = train_experiment(job, folder)
        data = read_record(DataCard, layout.DATA_CARD)
        write_model_card(folder, job, data.format, self._licences())
        return seconds

    def predict(self) -> "Predictions":
        from vidcap.captioning.prediction import predict

        options = read_record(DecodePlan, plan_file("decode", self.name)).decode
        ids = [*self.captions("val"), *self.test_ids()]
        predictions = predict(layout.MODELS / self.name, list(self.folders.values()), options, ids)
        marks = [mark for source, mark in _MARKS.items() if source in self.plan.sources]
        return predictions.model_copy(update={"marks": tuple(marks)})

    def training_job(self) -> "TrainingJob":
        from vidcap.training import live_curves
        from vidcap.training.job import TrainingJob

        settings = self.plan.model.settings
        is_published = settings.get("embeddings") == "glove"
        train, val = self.captions("train"), self.captions("val")
        inputs = read_json(self._inputs("fit"))

        def work_folder(plan: TrainPlan) -> Path:
            # Seeds are left out, so that adding one finds the others trained.
            key = plan.model_dump(mode="json", exclude={"train": {"seeds"}})
            return scratch() / "training" / digest([key, inputs, train, val])[:32]

        first_phase = work_folder(_without_self_critical_phase(self.plan))
        has_second = self.plan.train.self_critical_epochs > 0
        work = work_folder(self.plan) if has_second else first_phase
        # Other settings or data get another folder, so that TensorBoard shows them side by side.
        curves = scratch() / "curves" / self.name / work.name[:8]
        return TrainingJob(
            model=self.plan.model,
            train=self.plan.train,
            stores=self.folders,
            train_captions=train,
            val_captions=val,
            word_vectors=fetch(GLOVE, "embeddings")
            if is_published
            else word_vectors_file(settings),
            work=work,
            first_phase_work=first_phase if has_second else None,
            extra_text=tuple(read_prepared(settings["extra_text"]))
            if "extra_text" in self.plan.sources
            else (),
            image_text=self._image_text(),
            init=user_path(self.plan.init) if self.plan.init else None,
            live_curves=curves if live_curves.are_wanted() else None,
        )

    def _image_text(self) -> Extractable | None:
        """The first stream's backbone, if the model can use it to embed captions."""
        settings = self.plan.model.typed_settings()
        if not (isinstance(settings, RetrievalSettings) and settings.neighbours):
            return None
        feature = read_record(ExtractPlan, plan_file("extract", self.plan.streams[0])).feature
        return resolve(feature) if isinstance(feature, Feature) and embeds_text(feature) else None

    def _has_features(self, id: str) -> bool:
        return all(id in store for store in self._stores.values())

    def _licences(self) -> dict[str, str]:
        licences = {}
        for stream, store in self._stores.items():
            plan = read_record(ExtractPlan, plan_file("extract", stream))
            name = stream if store.recipe.backbone == IMPORTED else store.recipe.backbone
            licences[name] = plan.licence or "not known: ask whoever made the features"
        if self.plan.model.settings.get("embeddings") == "glove":
            licences["GloVe"] = "PDDL-1.0"
        if self.plan.model.name == "language_model":
            licences[str(self.plan.model.settings["checkpoint"])] = "see its own model card"
        return licences

    def _inputs(self, part: str) -> Path:
        return layout.INPUTS / self.name / f"{part}.json"


def _without_self_critical_phase(plan: TrainPlan) -> TrainPlan:
    kept = {key: value for key, value in plan.train if not key.startswith("self_critical")}
    return plan.model_copy(update={"train": TrainParams(**kept), "self_critical_code": None})
