"""The system that captions with no model folder: a published checkpoint, here or on a server."""

from collections.abc import Mapping
from typing import Any

from vidcap.backbones.pretrained import has_cached_tokens, tower_feature
from vidcap.backbones.resolve import resolve
from vidcap.catalog.backbones import TOKENS
from vidcap.catalog.models import model_entry, model_name
from vidcap.config.params import architecture
from vidcap.config.sections import Architecture, DecodeParams
from vidcap.support.errors import VidcapError
from vidcap.systems.system import System, system_class
from vidcap.training.card import ModelCard, StreamCard

# For a caller who names no checkpoint. docs/results.md has the comparison that chose it.
DEFAULT_CAPTIONER: dict[str, Any] = {
    "checkpoint": "HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
    "frames": 2,
    "prompt": "What is happening in this video? Answer in one short sentence.",
}


def pretrained_model(settings: Mapping[str, Any]) -> tuple[Architecture, dict[str, Any]]:
    """The model that a `vlm` row with these keys has, and the keys that its card does not hold.

    A checkpoint whose tokens vidcap can extract gets vidcap's own decoding, with its beam.
    """
    if not settings.keys() & {"checkpoint", "server"}:
        settings = {**DEFAULT_CAPTIONER, **settings}
    row = {"model": "vlm", **settings}
    has_tokens = "server" not in settings and has_cached_tokens(settings["checkpoint"])
    if settings.get("precision") == "int8" and not has_tokens:
        raise VidcapError("int8 is only for a SmolVLM2 that runs on this machine")
    name = model_name(row | {"streams": [TOKENS]} if has_tokens else row)
    kind = model_entry(name).settings
    changing = (DecodeParams.model_fields.keys() - kind.model_fields.keys()) | kind.unstored_keys()
    own = {key: value for key, value in settings.items() if key not in ("model", *changing)}
    return architecture(name, own), {key: settings[key] for key in settings.keys() & changing}


def pretrained_system(settings: Mapping[str, Any]) -> System:
    model, changes = pretrained_model(settings)
    typed, streams = model.typed_settings(), {}
    if frames := model.needs.tower_frames:
        tower = tower_feature(typed.checkpoint, frames, typed.precision)
        streams[TOKENS] = StreamCard(recipe=resolve(tower).recipe)
    card, options = ModelCard(model=model, streams=streams), DecodeParams(max_words=typed.max_words)
    return system_class(model.name).of_card(card, options, changes)
