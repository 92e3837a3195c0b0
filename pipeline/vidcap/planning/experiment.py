"""One experiment's stages: `inputs`, `train` and `decode`. Every system goes through the same."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from vidcap.backbones.resolve import Extractable, embeds_text, resolve
from vidcap.backbones.weights import fetch
from vidcap.config.params import load_params
from vidcap.config.sections import Feature, TrainParams
from vidcap.datasets.dataset import DataCard, stored_id
from vidcap.extraction.stores import Videos, extract_store
from vidcap.planning import layout
from vidcap.planning.extra_text import read_prepared
from vidcap.planning.layout import DecodePlan, ExtractPlan, TrainPlan, plan_file, read_record
from vidcap.reading.names import SPLITS
from vidcap.store.index import INDEX
from vidcap.store.reader import FeatureStore
from vidcap.store.recipe import IMPORTED
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, file_digest, read_json, write_json
from vidcap.support.paths import scratch, user_path
from vidcap.support.progress import note
from vidcap.text.glove import GLOVE

if TYPE_CHECKING:
    from vidcap.training.job import TrainingJob
    from vidcap.training.model_folder import ModelFolder


class PlannedExperiment:
    """torch is imported only by the methods that need it, so that `inputs` is quick."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.plan = read_record(TrainPlan, plan_file("train", name))
        self.needs = self.plan.model.needs
        self.stores = {name: FeatureStore(layout.FEATURES / name) for name in self.plan.streams}
        self._footage = read_json(layout.VIDEO_HASHES) if self.needs.videos else {}

    def write_inputs(self) -> None:
        """Training depends on `fit.json` alone, so a new test clip retrains nothing."""
        fit_ids = [*self._captions("train"), *self._captions("val")]
        footage = (
            {"the videos": digest([self._footage[id] for id in fit_ids])} if self._footage else {}
        )
        write_json(self._inputs("fit"), self._features_of(fit_ids) | footage)
        splits, aliases = self._scored_clips(), read_json(layout.ALIASES)
        clips = [
            (id, split, aliases.get(id), self._footage.get(id)) for id, split in splits.items()
        ]
        streams = self._features_of(list(splits))
        write_json(self._inputs("test"), {"clips": digest(clips), "streams": streams})
        if events := self._decode_plan().events:
            index = layout.FEATURES / events.feature / INDEX
            clips_by_split = [sorted(layout.read_captions(split)) for split in SPLITS]
            write_json(self._inputs("events"), [file_digest(index), digest(clips_by_split)])

    def train(self) -> None:
        from vidcap.planning.predictions import stored_clips
        from vidcap.report.model_card import write_model_card
        from vidcap.systems.system import system_class

        note(f"{self.name}: fitting {self.plan.model.name}")
        job, folder = self.training_job(), layout.TRAINED / self.name
        train = dict.fromkeys(job.train_captions, "train")
        clips = stored_clips(self.stores, train, self._videos(), job.train_captions)
        seconds_by_seed = system_class(job.model.name).write_folder(job, clips, folder)
        data = read_record(DataCard, layout.DATA_CARD)
        write_model_card(folder, job, data.format, dict(self._backbone_licences()))
        # Times differ from run to run, so they are kept apart from the model.
        write_json(layout.times_file(self.name), seconds_by_seed)
        self._write_model_folder()  # `decode` owns it, but a run that stops here has a model too

    def decode(self) -> None:
        """Write the model folder, and caption with it as anyone who loads it will."""
        from vidcap.planning.predictions import predict

        folder, decoding = self._write_model_folder(), self._decode_plan()
        # An address is taken from this user's own file, and never from a plan that was pulled.
        has_unstored = self.plan.model.typed_settings().unstored_keys()
        unstored = (
            load_params(layout.PARAMS).experiments[self.name].unstored if has_unstored else {}
        )
        scored, videos = self._scored_clips(), self._videos()
        predictions = predict(folder, unstored, self.stores, scored, videos, decoding.skips_errors)
        if plan := decoding.events:
            from vidcap.planning.events import caption_events

            def caption(clips: Videos) -> dict[str, dict[str, str]]:
                stores = {name: _scratch_store(f, clips) for name, f in self._features().items()}
                splits = dict.fromkeys(clips.hashes, "")
                return predict(folder, unstored, stores, splits, clips, skips_errors=False).captions

            events = caption_events(plan, folder.folder, predictions, caption)
            predictions = predictions.model_copy(update={"events": events})
        layout.write_record(layout.predictions_file(self.name), predictions)

    def training_job(self) -> "TrainingJob":
        from vidcap.training import live_curves
        from vidcap.training.job import TrainingJob

        train, val = self._captions("train"), self._captions("val")
        inputs = read_json(self._inputs("fit"))

        def work_folder(plan: TrainPlan) -> Path:
            # Without the seeds, adding one finds the others trained.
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
            stores={stream: store.folder for stream, store in self.stores.items()},
            train_captions=train,
            val_captions=val,
            word_vectors=self._word_vectors(),
            work=work,
            first_phase_work=first_phase if has_second else None,
            extra_text=tuple(read_prepared(self.needs.extra_text) if self.needs.extra_text else ()),
            image_text=self._text_tower() if self.needs.retrieval else None,
            init=user_path(self.plan.init) if self.plan.init else None,
            live_curves=curves if live_curves.are_wanted() else None,
        )

    def _videos(self) -> Videos:
        return layout.read_videos() if self.needs.videos else Videos({}, {})

    def _features(self) -> dict[str, Feature]:
        """The settings of each stream that vidcap computes."""
        plans = {s: read_record(ExtractPlan, plan_file("extract", s)) for s in self.plan.streams}
        features = {s: plan.feature for s, plan in plans.items()}
        return {name: feature for name, feature in features.items() if isinstance(feature, Feature)}

    def _decode_plan(self) -> DecodePlan:
        return read_record(DecodePlan, plan_file("decode", self.name))

    def _write_model_folder(self) -> "ModelFolder":
        from vidcap.training.model_folder import copy_with_decoding

        trained, served = layout.TRAINED / self.name, layout.MODELS / self.name
        return copy_with_decoding(trained, served, self._decode_plan().decode)

    def _captions(self, split: str) -> dict[str, tuple[str, ...]]:
        """Of the clips that it learns from. A system that does not train has none."""
        if not self.needs.training:
            return {}
        every = layout.read_captions(split)
        usable = {id: texts for id, texts in every.items() if self._is_usable(id)}
        if not usable:
            raise VidcapError(
                f"{self.name}: none of the {len(every)} {split} clips has features in "
                f"{' and '.join(self.stores) or 'a video'}. Add their videos, or set dataset.splits"
            )
        return usable

    def _scored_clips(self) -> dict[str, str]:
        """The split or test set of each clip that it can caption, by its id in the stores."""
        self._captions("test")  # it is an error if there is none
        splits = {id: split for split in ("val", "test") for id in layout.read_captions(split)}
        for test_set, ids in layout.read_other_tests().items():
            splits |= {stored_id(test_set, id): test_set for id in ids}
        return {id: split for id, split in splits.items() if self._is_usable(id)}

    def _is_usable(self, id: str) -> bool:
        has_video = id in self._footage or not self.needs.videos
        return has_video and all(id in store for store in self.stores.values())

    def _features_of(self, ids: list[str]) -> dict[str, object]:
        return {
            stream: {
                "recipe": store.recipe.key,
                "clips": len(ids),
                "features": digest([(id, store.index.entries[id].checksum) for id in ids]),
            }
            for stream, store in self.stores.items()
        }

    def _word_vectors(self) -> Path | None:
        if self.needs.glove:
            return fetch(GLOVE, "embeddings")
        return user_path(self.needs.word_vectors_file) if self.needs.word_vectors_file else None

    def _text_tower(self) -> Extractable | None:
        """The first stream's backbone, if it embeds captions."""
        if not self.plan.streams:
            return None
        feature = read_record(ExtractPlan, plan_file("extract", self.plan.streams[0])).feature
        return resolve(feature) if isinstance(feature, Feature) and embeds_text(feature) else None

    def _backbone_licences(self) -> Iterator[tuple[str, str]]:
        for stream in self.plan.streams:
            store, plan = (
                self.stores[stream],
                read_record(ExtractPlan, plan_file("extract", stream)),
            )
            name = stream if store.recipe.backbone == IMPORTED else store.recipe.backbone
            yield name, plan.licence or "not known: ask whoever made the features"

    def _inputs(self, part: str) -> Path:
        return layout.INPUTS / self.name / f"{part}.json"


def _scratch_store(feature: Feature, videos: Videos) -> FeatureStore:
    """A store that is no stage's output. Its features stay in the work cache."""
    extractable = resolve(feature)
    folder = scratch() / "training" / digest([extractable.recipe.key, videos.hashes])[:32]
    extract_store(folder, extractable, videos, skip_errors=feature.on_error == "skip")
    return FeatureStore(folder)


def _without_self_critical_phase(plan: TrainPlan) -> TrainPlan:
    kept = {key: value for key, value in plan.train if not key.startswith("self_critical")}
    return plan.model_copy(update={"train": TrainParams(**kept), "self_critical_code": None})
