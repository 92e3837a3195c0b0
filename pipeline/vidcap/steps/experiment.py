"""An experiment as its plan gives it to `inputs`, `train` and `decode`. It needs no torch."""

from pathlib import Path

from vidcap.datasets.dataset import stored_id
from vidcap.extraction.stores import Videos
from vidcap.planning import layout
from vidcap.planning.layout import DecodePlan, ExtractPlan, TrainPlan, plan_file, read_record
from vidcap.store.reader import FeatureStore
from vidcap.support.errors import VidcapError
from vidcap.support.files import read_json


class PlannedExperiment:
    def __init__(self, name: str) -> None:
        self.name = name
        self.plan = read_record(TrainPlan, plan_file("train", name))
        self.needs = self.plan.model.needs
        self.stores = {name: FeatureStore(layout.FEATURES / name) for name in self.plan.streams}
        self.footage = read_json(layout.VIDEO_HASHES) if self.needs.videos else {}

    def decode_plan(self) -> DecodePlan:
        return read_record(DecodePlan, plan_file("decode", self.name))

    def stream_plans(self) -> dict[str, ExtractPlan]:
        return {name: read_record(ExtractPlan, plan_file("extract", name)) for name in self.stores}

    def inputs_file(self, part: str) -> Path:
        return layout.INPUTS / self.name / f"{part}.json"

    def videos(self) -> Videos:
        return layout.read_videos() if self.needs.videos else Videos({}, {})

    def captions(self, split: str) -> dict[str, tuple[str, ...]]:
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

    def scored_clips(self) -> dict[str, str]:
        """The split or test set of each clip that it can caption, by its id in the stores."""
        self.captions("test")  # it is an error if there is none
        splits = {id: split for split in ("val", "test") for id in layout.read_captions(split)}
        for test_set, ids in layout.read_other_tests().items():
            splits |= {stored_id(test_set, id): test_set for id in ids}
        return {id: split for id, split in splits.items() if self._is_usable(id)}

    def _is_usable(self, id: str) -> bool:
        has_video = id in self.footage or not self.needs.videos
        return has_video and all(id in store for store in self.stores.values())
