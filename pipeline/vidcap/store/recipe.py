"""All that decides a video's features, besides the video."""

from functools import lru_cache
from typing import Any

from pydantic import SerializerFunctionWrapHandler, model_serializer

from vidcap.catalog.backbones import Input, input_of
from vidcap.catalog.preprocess import Preprocess, SoundWindow
from vidcap.support.files import digest
from vidcap.support.strict import Strict

IMPORTED = "imported"


class Recipe(Strict):
    """A field added later must default to None, so that the keys of existing caches hold."""

    format: int = 1  # of an entry's file
    backbone: str
    layer: str | None = None
    weights: str | None = None  # their SHA-256, or "random"
    config: str | None = None  # a checksum of the files from which transformers builds a network
    commit: str | None = None  # on the hub, where those are found
    frames: int | None = None
    fps: float | None = None  # in place of `frames`. Such features are computed for whole files
    grid: int | None = None  # None for a vector
    decoder: str | None = None
    preprocess: Preprocess | None = None
    sound_window: SoundWindow | None = None
    precision: str | None = None
    revision: int | None = None  # of the backbone's family
    decoder_revision: int | None = None
    runner_revision: int | None = None
    token_rounding_revision: int | None = None  # for a transformer in int8

    @model_serializer(mode="wrap")
    def _without_unused_new_fields(self, serialize: SerializerFunctionWrapHandler) -> Any:
        """So that an index keeps its bytes, and a colleague's earlier release still opens it."""
        fields = serialize(self)
        for name in ("sound_window", "token_rounding_revision"):
            if getattr(self, name) is None:
                fields.pop(name, None)
        if self.preprocess and self.preprocess.window_fps is None:
            fields.get("preprocess", {}).pop("window_fps", None)
        return fields

    @property
    def key(self) -> str:
        """Both decoders give the same pixels, and checksums stand for a commit's files."""
        return _key(self)

    @property
    def input(self) -> Input:
        return "waveform" if self.weights and not self.preprocess else input_of(self.backbone)

    @property
    def rounds_by_token(self) -> bool:
        return self.token_rounding_revision is not None

    def __str__(self) -> str:
        if self.backbone == IMPORTED:
            return IMPORTED
        random = ", random weights" if self.weights == "random" else ""
        sampling = f"at {self.fps:g} fps" if self.fps else f"x{self.frames}"
        return f"{self.backbone} {self.layer} {sampling}{random}"


@lru_cache  # it is part of the path of every video's entry
def _key(recipe: Recipe) -> str:
    values = recipe.model_dump(mode="json", exclude={"decoder", "commit"}, exclude_none=True)
    return digest(values)[:32]
