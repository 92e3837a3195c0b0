"""Making a model by name."""

from collections.abc import Sequence

from vidcap.catalog.models import model_entry
from vidcap.config.sections import Architecture
from vidcap.models.base import CaptionModel
from vidcap.models.streams import StreamShape
from vidcap.support.errors import VidcapError
from vidcap.support.plugins import load_plugin


def model_class(name: str) -> type[CaptionModel]:
    model_type = load_plugin(model_entry(name).target)
    if not (isinstance(model_type, type) and issubclass(model_type, CaptionModel)):
        raise VidcapError(f"{name} must subclass vidcap.models.base.CaptionModel")
    return model_type


def build_model(
    architecture: Architecture, shapes: Sequence[StreamShape], vocabulary_size: int
) -> CaptionModel:
    return model_class(architecture.name)(architecture.typed_settings(), shapes, vocabulary_size)
