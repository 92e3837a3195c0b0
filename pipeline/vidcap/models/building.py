"""Making a model by name."""

from collections.abc import Sequence

from vidcap.catalog.models import model_entry
from vidcap.config.sections import Architecture
from vidcap.errors import VidcapError
from vidcap.models.base import CaptionModel
from vidcap.models.streams import StreamShape
from vidcap.plugins import load_plugin


def build_model(
    architecture: Architecture, shapes: Sequence[StreamShape], words: int
) -> CaptionModel:
    kind = load_plugin(model_entry(architecture.name).target)
    if not (isinstance(kind, type) and issubclass(kind, CaptionModel)):
        raise VidcapError(f"{architecture.name} must subclass vidcap.models.base.CaptionModel")
    return kind(architecture.typed_settings(), shapes, words)
