"""An experiment that is a pretrained video-language model. Each clip's caption is cached."""

from pathlib import Path

from vidcap.captioning.results import Predictions
from vidcap.config.sections import Architecture
from vidcap.datasets.dataset import stored_id
from vidcap.extraction.stores import by_file
from vidcap.planning import layout
from vidcap.planning.imported import UntrainedExperiment
from vidcap.planning.layout import VlmPlan, plan_file, read_record
from vidcap.store.cache import WorkCache
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import json_text, read_json
from vidcap.support.progress import note, progress

OVERLAP = "A pretrained video-language model: its training data may overlap public test sets."


class VlmRow(UntrainedExperiment):
    def clips(self) -> dict[str, str]:
        """The footage key of each clip that is scored and has a video."""
        ids = [*layout.read_captions("val"), *layout.read_captions("test")]
        others = layout.read_other_tests()
        ids += [stored_id(name, id) for name, clips in others.items() for id in clips]
        footage = read_json(layout.VIDEO_HASHES)
        return {id: footage[id] for id in ids if id in footage}

    def predict(self) -> Predictions:
        from vidcap.captioning.vlm import PretrainedCaptioner

        settings = read_record(VlmPlan, plan_file("decode", self.name)).experiment.model_dump()
        captioner, cache = PretrainedCaptioner(**settings), WorkCache()
        clips, videos = self.clips(), layout.read_videos()

        def cached(footage: str) -> Path:
            return cache.folder / "captions" / captioner.key / footage[:2] / f"{footage}.json"

        lacking = {footage: id for id, footage in clips.items() if not cached(footage).exists()}
        if absent := [id for id in lacking.values() if id not in videos.paths]:
            raise VidcapError(f"{self.name} needs the videos of {some(absent)}, or `dvc pull`")
        with progress("captioning", len(lacking)) as advance:
            for video, span, result in captioner.outcomes(by_file(lacking.values(), videos)):
                if isinstance(result, str):
                    note(f"warning: {video.path} is left out: {result}")
                else:
                    cache.put(cached(video.keys[span]), json_text(result.text).encode())
                advance(1)
        note(f"{self.name}: {len(lacking)} captioned, {len(clips) - len(lacking)} cached")
        files = {id: cached(footage) for id, footage in clips.items()}
        return Predictions(
            model=Architecture(name="vlm", settings=settings),
            captions={"greedy": {id: read_json(f) for id, f in files.items() if f.exists()}},
            marks=(OVERLAP,),
        )
