"""An experiment's plans for `train` and `decode`: its settings, and checksums of all they name."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from pydantic import JsonValue

from vidcap.backbones.pretrained import (
    identity,
    load_chat_processor,
    local_folder,
    pinned,
    require_whisper,
    tower_feature,
)
from vidcap.backbones.resolve import checksum, content_checksum, describe, embeds_text, with_commit
from vidcap.catalog.backbones import TOKENS
from vidcap.config.params import Params, architecture, validated
from vidcap.config.sections import Architecture, Experiment, Feature
from vidcap.planning import fingerprint, layout
from vidcap.planning.extra_text import ExtraText, prepared_file, read_prepared
from vidcap.planning.layout import DecodePlan, EventsPlan, TrainPlan, earlier_record, plan_file
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, read_json
from vidcap.support.paths import user_path
from vidcap.support.plugins import is_plugin


def experiment_plans(
    name: str, params: Params, has_videos: bool, texts: Mapping[Path, ExtraText]
) -> tuple[TrainPlan, DecodePlan]:
    experiment, sources = params.experiments[name], {}
    model, earlier = experiment.model, earlier_record(TrainPlan, plan_file("train", name))
    if experiment.init:
        model, sources["init"] = _started_from(experiment, params, earlier)
    model = _with_commit(model, earlier)
    if model.needs.tower_frames:
        model = _with_tokens(model, experiment, params)
    needs = model.needs
    for module in needs.extras:
        if not find_spec(module):
            raise VidcapError(f"it needs an extra: pip install 'vidcap[{module}]'")
    if needs.regions and has_videos:
        _require_regions(experiment.streams[0], params)
    if needs.extra_text:
        _require_text_tower(next(iter(experiment.streams), TOKENS), params)
        text = texts.get(prepared_file(needs.extra_text))
        sources["extra_text"] = digest(text.groups if text else read_prepared(needs.extra_text))
    if needs.checkpoint and local_folder(needs.checkpoint):
        sources["checkpoint"] = identity(needs.checkpoint)
    if needs.speech:
        require_whisper(needs.speech)
        sources["speech"] = identity(needs.speech)
    if needs.word_vectors_file:
        if not (path := user_path(needs.word_vectors_file)).is_file():
            raise VidcapError(f"embeddings: no such file: {path}. Give a path, glove or learned")
        sources["word_vectors"] = checksum(path)
    files = [user_path(path) for paths in needs.caption_files.values() for path in paths]
    if absent := [path for path in files if not path.is_file()]:
        decode = earlier_record(DecodePlan, plan_file("decode", name))
        if earlier and decode and earlier.model == model:
            return earlier, decode
        raise VidcapError(f"predictions: no such file: {absent[0]}")
    if files:
        sources["caption_files"] = digest([*map(checksum, files)])
    if needs.chat and not (earlier and (earlier.model, earlier.sources) == (model, sources)):
        load_chat_processor(str(needs.checkpoint))  # a check that takes seconds
    train = TrainPlan(
        model=model,
        streams=experiment.streams,
        train=experiment.train,
        code=fingerprint.train_code(model.name),
        init=experiment.init,
        sources=sources,
    )
    return train, DecodePlan(
        decode=experiment.decode,
        code=fingerprint.decode_code(model.name, needs),
        events=_events_plan(experiment, params) if experiment.events == "found" else None,
        skips_errors=needs.videos and params.extract.on_error == "skip",
    )


def _events_plan(experiment: Experiment, params: Params) -> EventsPlan:
    """Events are found in the first stream that has `fps`, or else in the first such feature."""
    computed = {name: f for name, f in params.features.items() if isinstance(f, Feature)}
    for stream in experiment.streams:
        if stream not in computed:
            raise VidcapError(f"events: found needs new spans' features, and {stream} is imported")
    for name in (*experiment.streams, *computed):
        if computed[name].fps:
            return EventsPlan(feature=name, code=fingerprint.events_code())
    raise VidcapError(
        "events: found needs a feature that is sampled by time, such as "
        "timeline: {backbone: resnet18.a1_in1k, size: 128, fps: 1}"
    )


def _with_commit(model: Architecture, earlier: TrainPlan | None) -> Architecture:
    """The model folder takes its settings from the plan, so it loads this commit too."""
    needs, recorded = model.needs, earlier.model.settings if earlier else {}
    names = {"checkpoint": not is_plugin(model.name) and needs.checkpoint, "speech": needs.speech}
    commits = {key: pinned(name, str(recorded.get(key))) for key, name in names.items() if name}
    return architecture(model.name, model.settings | commits) if commits else model


def _with_tokens(model: Architecture, experiment: Experiment, params: Params) -> Architecture:
    """A video-language model whose last stream holds its own tower's tokens."""
    needs, streams = model.needs, experiment.streams
    tower = tower_feature(str(needs.checkpoint), needs.tower_frames)
    last = params.features[streams[-1]] if streams else None
    if not (isinstance(last, Feature) and last.layer == TOKENS) or streams[1 + needs.retrieval :]:
        weights = f", weights: {tower.weights_path}" if tower.weights_path else ""
        raise VidcapError(
            f'streams: its last or only one must be a feature such as tokens: {{backbone: "'
            f'{tower.backbone}"{weights}, layer: {TOKENS}, frames: {tower.frames}}}. With train '
            "and neighbours, one to retrieve by may come before it"
        )
    if _weights_of(last) != _weights_of(tower):
        raise VidcapError(
            f"{streams[-1]} holds the tokens of {last.weights_path or last.backbone}, and the "
            f"checkpoint is {needs.checkpoint}. They must be one model, at one commit"
        )
    if last.fps:
        raise VidcapError(f"its prompt holds a fixed number of frames: give {streams[-1]} frames")
    if "frames" in experiment.stated_settings and needs.tower_frames != last.frames:
        raise VidcapError(f"frames: it sees the {last.frames} of {streams[-1]}. Set them there")
    return architecture(model.name, model.settings | {"frames": last.frames})


def _weights_of(feature: Feature) -> object:
    return content_checksum(feature) or (feature.backbone, with_commit(feature).commit)


def _at_commit_of(model: Architecture, stated: dict[str, JsonValue]) -> dict[str, JsonValue]:
    """Settings that name the model's checkpoint mean it at the model's commit."""
    checkpoint = str(model.settings.get("checkpoint"))
    is_named = stated.get("checkpoint") == checkpoint.partition("@")[0]
    return stated | {"checkpoint": checkpoint} if is_named else stated


def _require_regions(stream: str, params: Params) -> None:
    if isinstance(feature := params.features[stream], Feature):
        backbone = describe(feature)
        if backbone.layer(feature.layer) not in backbone.maps or feature.grid == 1:
            raise VidcapError(
                f"the model attends to the regions of its first stream, and {stream} has none: "
                "give that feature layer: map, or the model attention: frame"
            )


def _require_text_tower(stream: str, params: Params) -> None:
    feature = params.features.get(stream)
    if not (isinstance(feature, Feature) and embeds_text(feature)):
        raise VidcapError(
            f"extra_text is matched with the first stream, and {stream} cannot embed captions. Use "
            "layer pool of a SigLIP or CLIP backbone from hf:, such as "
            "hf:google/siglip2-base-patch16-224"
        )


def _started_from(
    experiment: Experiment, params: Params, pulled: TrainPlan | None
) -> tuple[Architecture, str]:
    """The model, whose unstated settings are the `init` folder's; and a checksum of that folder."""
    folder, model = user_path(str(experiment.init)), experiment.model
    stated = {key: model.settings[key] for key in experiment.stated_settings}
    if not model.typed_settings().searches:
        raise VidcapError(f"init: {model.name} has no weights to start from")
    outputs = [
        user_path(str(parent / other)).resolve()
        for parent in (layout.MODELS, layout.TRAINED)
        for other in params.experiments
    ]
    if folder.resolve() in outputs:
        raise VidcapError(
            f"init: {folder} is an experiment's output, which a run may replace. Copy it elsewhere"
        )
    if not (folder / "model.json").is_file():
        is_same = (
            pulled and _at_commit_of(pulled.model, stated).items() <= pulled.model.settings.items()
        )
        if pulled and is_same and pulled.init == experiment.init:
            return pulled.model, pulled.sources["init"]
        raise VidcapError(f"init: {folder} is not a model folder: it has no model.json")
    card = read_json(folder / "model.json")
    earlier = validated(Architecture, card.get("model", {}) if isinstance(card, dict) else {})
    if earlier.name != model.name:
        raise VidcapError(f"init: {folder} holds a {earlier.name}, not a {model.name}")
    # What was only read in that training is not read again, unless this experiment asks for it.
    afresh = {"embeddings": "learned", "extra_text": None}
    settings = {key: afresh.get(key, value) for key, value in earlier.settings.items()}
    files = sorted(path for path in folder.iterdir() if path.suffix in (".json", ".safetensors"))
    settings |= _at_commit_of(earlier, stated)
    return architecture(model.name, settings), digest([*map(checksum, files)])
