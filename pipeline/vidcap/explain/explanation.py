"""A new video's caption, with its frames and where the system looked in them."""

from dataclasses import dataclass
from pathlib import Path

from vidcap.captioning.captioner import Captioner
from vidcap.catalog.preprocess import View
from vidcap.media.frames import Frames, read_frames
from vidcap.media.sampling import middles
from vidcap.support.errors import VidcapError
from vidcap.systems.clip import ClipError
from vidcap.systems.system import Caption
from vidcap.systems.trace import Trace

_MOST_FRAMES = 16
_SHOWN_SIZE = 224


@dataclass(frozen=True)
class Explanation:
    video: str
    captions: list[Caption]  # the first is the one traced
    stream_names: list[str]
    frames: Frames  # as the first backbone that takes pictures saw them
    trace: Trace  # over those frames
    model: str = ""  # which model looked, for a reader
    view: View | None = None  # that backbone's, or None if the model only listens
    silent_streams: tuple[str, ...] = ()  # those of sound, if the video has none

    @property
    def caption(self) -> Caption:
        return self.captions[0]

    @property
    def stream_labels(self) -> list[str]:
        return [
            f"{name} (no sound)" if name in self.silent_streams else name
            for name in self.stream_names
        ]

    @property
    def notes(self) -> list[str]:
        """What a reader must know so as not to misread it."""
        view, trace = self.view, self.trace
        if view is None:
            crop = "The model sees no pictures. These are the middle of each frame."
        elif view.resize == (view.crop, view.crop):
            crop = "Each picture is the whole frame, squeezed into a square as the model saw it."
        else:
            crop = "Each picture is the model's crop: the middle of the frame, without its edges."
        notes = [crop]
        if self.silent_streams:
            names = " and ".join(f"“{name}”" for name in self.silent_streams)
            notes.append(f"This video has no sound, so the model got nothing from {names}.")
        if trace.frames is not None and len(self.stream_names) > 1:
            how = "" if trace.streams is None else ", each by its share"
            notes.append(f"A frame's weight is for that moment in all streams, blended{how}.")
        return notes


def explain(captioner: Captioner, path: Path) -> Explanation:
    system, clip = captioner.system, captioner.clip(path)
    (captions,) = system.rank([clip]) if system.recipes else [[]]
    if isinstance(captions, ClipError) or not captions:
        raise VidcapError(f"{system.title} has no attention to show")
    recipes = list(system.recipes.values())
    recipe = next((recipe for recipe in recipes if recipe.preprocess), recipes[0])
    models_view = recipe.preprocess.view if recipe.preprocess else None
    count = min(_MOST_FRAMES, recipe.frames or _MOST_FRAMES)
    view = (models_view or View(_SHOWN_SIZE, _SHOWN_SIZE)).at_size(_SHOWN_SIZE)
    frames = read_frames(path, count, view=view)
    trace = system.trace(clip, captions[0], len(frames.pixels))
    if trace.regions is not None and (sampled := len(next(iter(clip.features.values())))) > count:
        # A map of regions belongs to one sampled frame, so that very frame is the one to show.
        every = read_frames(path, sampled, view=view)
        shown = middles(len(every.pixels), len(frames.pixels))
        frames = Frames(every.pixels[shown], every.indices[shown], every.seconds[shown])
    silent_streams = tuple(
        name
        for name, its_recipe in system.recipes.items()
        if its_recipe.input in ("sound", "waveform") and not len(clip.features[name])
    )
    names = list(system.recipes)
    return Explanation(
        path.name, captions, names, frames, trace, system.title, models_view, silent_streams
    )
