"""An experiment's `TrainPlan`: its settings, and checksums of all that they name."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from vidcap.backbones.pretrained import local_checksum
from vidcap.backbones.resolve import checksum, embeds_text
from vidcap.catalog.models import LanguageModelSettings, RetrievalSettings, model_entry
from vidcap.config.params import Params, validated
from vidcap.config.sections import Architecture, Experiment, Feature
from vidcap.planning import fingerprint, layout
from vidcap.planning.extra_text import ExtraText, prepared_file, read_prepared
from vidcap.planning.layout import TrainPlan, plan_file, read_record, user_path
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, read_json


def train_plan(name: str, params: Params, code: str, texts: Mapping[Path, ExtraText]) -> TrainPlan:
    experiment, sources = params.trained[name], {}
    model = experiment.model
    if experiment.init:
        model, sources["init"] = _started_from(name, params)
    settings = model.typed_settings()
    if isinstance(settings, RetrievalSettings) and settings.extra_text:
        _require_text_embeddings(experiment, params)
        text = texts.get(prepared_file(settings.extra_text))
        sources["extra_text"] = digest(text.groups if text else read_prepared(settings.extra_text))
    if isinstance(settings, LanguageModelSettings) and (own := local_checksum(settings.checkpoint)):
        sources["checkpoint"] = own
    vectors = word_vectors_file(model.settings)
    is_self_critical = experiment.train.self_critical_epochs > 0
    return TrainPlan(
        model=model,
        streams=experiment.streams,
        train=experiment.train,
        content=vectors and checksum(vectors),
        code=code,
        self_critical_code=fingerprint.self_critical_code() if is_self_critical else None,
        init=experiment.init,
        sources=sources,
    )


def word_vectors_file(settings: Mapping[str, object]) -> Path | None:
    """The file that a model's `embeddings` names, if it names one."""
    named = str(settings.get("embeddings", "learned"))
    if named in ("learned", "glove"):
        return None
    if not user_path(named).is_file():
        raise VidcapError(
            f"embeddings: no such file: {user_path(named)}. Give a path, glove or learned"
        )
    return user_path(named)


def _require_text_embeddings(experiment: Experiment, params: Params) -> None:
    first = params.features[experiment.streams[0]]
    if not (isinstance(first, Feature) and embeds_text(first)):
        raise VidcapError(
            f"extra_text is matched with the first stream, and {experiment.streams[0]} cannot "
            "embed captions. Use layer pool of a SigLIP or CLIP backbone from hf:, such as "
            "hf:google/siglip2-base-patch16-224"
        )


def _started_from(name: str, params: Params) -> tuple[Architecture, str]:
    """The model, whose unstated settings are the `init` folder's; and a checksum of that folder."""
    experiment = params.trained[name]
    folder, model = user_path(str(experiment.init)), experiment.model
    if not model_entry(model.name).is_neural:
        raise VidcapError(f"init: {model.name} has no weights to start from")
    outputs = [user_path(str(layout.MODELS / other)).resolve() for other in params.experiments]
    if folder.resolve() in outputs:
        raise VidcapError(
            f"init: {folder} is an experiment's output, which a run may replace. Copy it elsewhere"
        )
    if not (folder / "model.json").is_file():
        with suppress(VidcapError, ValidationError):  # a colleague may have pulled the result
            pulled = read_record(TrainPlan, plan_file("train", name))
            stated = {key: model.settings[key] for key in experiment.stated_settings}
            if pulled.init == experiment.init and stated.items() <= pulled.model.settings.items():
                return pulled.model, pulled.sources["init"]
        raise VidcapError(f"init: {folder} is not a model folder: it has no model.json")
    card = read_json(folder / "model.json")
    earlier = validated(Architecture, card.get("model", {}) if isinstance(card, dict) else {})
    if earlier.name != model.name:
        raise VidcapError(f"init: {folder} holds a {earlier.name}, not a {model.name}")
    # What was only read in that training is not read again, unless this experiment asks for it.
    afresh = {"embeddings": "learned", "extra_text": None}
    settings = {key: afresh.get(key, value) for key, value in earlier.settings.items()}
    settings |= {key: model.settings[key] for key in experiment.stated_settings}
    checked = validated(model_entry(model.name).settings, settings).model_dump(mode="json")
    files = sorted(path for path in folder.iterdir() if path.suffix in (".json", ".safetensors"))
    return Architecture(name=model.name, settings=checked), digest([*map(checksum, files)])
