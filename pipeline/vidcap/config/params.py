"""Reading `params.yaml`: defaults are merged in, and every name is checked."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node

from vidcap.catalog.backbones import BACKBONES
from vidcap.catalog.models import model_entry, model_name
from vidcap.catalog.published import TABLES
from vidcap.config.sections import (
    Architecture,
    DatasetParams,
    DecodeParams,
    Experiment,
    ExtractParams,
    Feature,
    ImportedFeature,
    ReportParams,
    TrainParams,
)
from vidcap.support.errors import VidcapError, at, unknown
from vidcap.support.files import read_text, require_size, shallow

Section = TypeVar("Section", bound=BaseModel)

_SECTIONS = ("dataset", "extract", "features", "experiments", "train", "decode", "report")
_MAX_PARAMS_BYTES = 10**6
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")  # it becomes a folder and part of a command


@dataclass(frozen=True)
class Params:
    dataset: DatasetParams
    features: dict[str, Feature | ImportedFeature]
    experiments: dict[str, Experiment]
    report: ReportParams
    extract: ExtractParams

    @property
    def needs_training(self) -> bool:
        """Otherwise the data set needs only its test split."""
        return any(row.model.needs.training for row in self.experiments.values())

    @property
    def needs_videos(self) -> bool:
        is_extracted = any(isinstance(feature, Feature) for feature in self.features.values())
        return is_extracted or any(row.model.needs.videos for row in self.experiments.values())


def validated(section: type[Section], values: Mapping[str, Any]) -> Section:
    try:
        return section.model_validate(values)
    except ValidationError as error:
        keys = [field.alias or name for name, field in section.model_fields.items()]
        raise VidcapError(
            "; ".join(_problem(problem, keys) for problem in error.errors())
        ) from None


def _problem(problem: Mapping[str, Any], keys: list[str]) -> str:
    message = str(problem["msg"]).removeprefix("Value error, ")
    if not problem["loc"]:
        return message
    if problem["type"] == "extra_forbidden":
        return unknown("key", problem["loc"][0], keys)
    given = "" if problem["type"] == "missing" else f" (got {problem['input']!r})"
    return f"{problem['loc'][0]}: {message}{given}"


def read_yaml(path: Path) -> Any:
    """YAML 1.2, as DVC reads it."""
    text = read_text(path)
    try:
        _refuse_repeated_keys(shallow(lambda: YAML(typ="safe").compose(text), str(path)), path)
        return shallow(lambda: YAML(typ="safe").load(text), str(path))
    except (YAMLError, ValueError) as error:  # the second is for a date such as 2024-13-45
        raise VidcapError(f"{path} is not valid YAML: {error}") from None


def _refuse_repeated_keys(top: Node | None, path: Path) -> None:
    """The library overlooks them in a mapping that also merges another with `<<`."""
    waiting, seen = [top], set()
    while waiting:
        node = waiting.pop()
        if isinstance(node, MappingNode) and id(node) not in seen:
            seen.add(id(node))
            keys = set()
            for key, value in node.value:
                if str(key.value) in keys:
                    line = key.start_mark.line + 1
                    raise VidcapError(f"{path}, line {line}: the key {key.value!r} is repeated")
                keys.add(str(key.value))
                waiting.append(value)


def load_params(path: Path) -> Params:
    if not path.is_file():
        raise VidcapError(f"{path} not found. Run this in a workspace, or make one: vidcap init")
    require_size(path, _MAX_PARAMS_BYTES)
    values = read_yaml(path)
    with at(path.name):
        return parse_params(values)


def parse_params(values: object) -> Params:
    top = _mapping(values)
    _require_known("section", top, _SECTIONS)
    with at("dataset"):
        dataset = _dataset(_mapping(top.get("dataset")))
    extract = _section(top, "extract", ExtractParams)
    _section(top, "train", TrainParams)
    _section(top, "decode", DecodeParams)
    features, experiments = {}, {}
    for name, entry in _named(top, "features"):
        with at(f"features.{name}"):
            features[name] = _feature(_mapping(entry), extract)
    for name, entry in _named(top, "experiments"):
        with at(f"experiments.{name}"):
            experiments[name] = experiment = _experiment(_mapping(entry), top)
            _require_known("stream", experiment.streams, features)
            if len(set(experiment.streams)) < len(experiment.streams):
                raise VidcapError("a stream is listed twice")
            test_sets = [key for key in experiment.model.needs.caption_files if key != "test"]
            _require_known("test set", test_sets, dataset.also_test)
    if not experiments:
        raise VidcapError("experiments: name at least one")
    report = _section(top, "report", ReportParams)
    with at("report"):
        _require_known("experiment", [report.against] if report.against else [], experiments)
        _require_known("table", report.tables, TABLES)
        for table, rows in report.tables.items():
            _require_known(f"row of {table}", rows, TABLES[table].rows)
            _require_known("experiment", rows.values(), experiments)
    return Params(dataset, features, experiments, report, extract)


def _require_known(kind: str, names: Iterable[str], choices: Collection[str]) -> None:
    for name in names:
        if name not in choices:
            raise VidcapError(unknown(kind, name, choices))


def _mapping(value: object) -> dict[str, Any]:
    if value is not None and not isinstance(value, dict):
        raise VidcapError(f"expected keys and values, found {value!r}")
    return dict(value or {})


def _section(top: Mapping[str, Any], key: str, section: type[Section], **below: Any) -> Section:
    with at(key):
        return validated(section, below | _mapping(top.get(key)))


def _named(top: Mapping[str, Any], key: str) -> list[tuple[str, Any]]:
    with at(key):
        entries = _mapping(top.get(key))
        for name in entries:
            if not isinstance(name, str):  # DVC would pass over it in silence
                raise VidcapError(
                    f"YAML reads the name {name} as a number, a date or a truth value, which DVC "
                    'cannot use. Put it in quotation marks, as in "2024"'
                )
            if not _NAME.fullmatch(name):
                raise VidcapError(f"{name!r} cannot name a stage: use letters, digits, _ and -")
        return list(entries.items())


def _dataset(entry: dict[str, Any]) -> DatasetParams:
    test_sets = {}
    for name, other in _named(entry, "also_test"):
        with at(f"also_test.{name}"):
            if name in ("val", "test") or "also_test" in _mapping(other):
                raise VidcapError("it cannot be named val or test, or have an also_test of its own")
            # A system writes in one language, whichever set it is tested on.
            inherited = {"language": entry["language"]} if "language" in entry else {}
            test_sets[name] = validated(DatasetParams, inherited | _mapping(other))
    return validated(DatasetParams, entry | {"also_test": test_sets})


def _feature(entry: dict[str, Any], defaults: ExtractParams) -> Feature | ImportedFeature:
    if "import" in entry:
        return validated(ImportedFeature, entry)
    if "frames" in entry and entry.get("fps") is not None:
        raise VidcapError("give frames or fps, not both")
    feature = validated(Feature, defaults.model_dump() | entry)
    if feature.backbone in BACKBONES:
        BACKBONES[feature.backbone].layer(feature.layer)
    return feature


def _experiment(entry: dict[str, Any], top: Mapping[str, Any]) -> Experiment:
    name = model_name(entry)
    kind = model_entry(name)
    takes, model_keys = kind.settings.sections, kind.settings.model_fields
    settings = {key: entry[key] for key in entry if key not in ("model", *takes)}
    for section, keys in (("train", TrainParams), ("decode", DecodeParams)):
        for key in settings if section in takes else ():
            if key in keys.model_fields and key not in model_keys:
                raise VidcapError(f"write {key} as {section}: {{{key}: {settings[key]}}}")
    model = architecture(name, settings)
    sections = {key: entry[key] for key in takes if key in entry}
    max_words = model.settings.get("max_words", DecodeParams().max_words)
    if "train" in takes:
        sections["train"] = _section(entry, "train", TrainParams, **_mapping(top.get("train")))
        max_words = sections["train"].max_words
    if "decode" in takes:
        stated = {key: settings[key] for key in settings.keys() & DecodeParams.model_fields}
        defaults = {"beam": kind.beam, "max_words": max_words} | _mapping(top.get("decode"))
        sections["decode"] = _section(entry, "decode", DecodeParams, **defaults | stated)
    unstored = {key: settings[key] for key in settings.keys() & kind.settings.unstored_keys()}
    values = {"model": model, "stated_settings": tuple(settings), "unstored": unstored}
    experiment = validated(Experiment, values | sections)
    model.typed_settings().check_streams(experiment.streams)
    model.typed_settings().check_decoding(dict(experiment.decode))
    if kind.settings.searches:
        check_ranking(experiment.decode)
        if experiment.decode.retrieved_consensus and kind.learns and not model.needs.retrieval:
            raise VidcapError("retrieved_consensus needs a model that retrieves, with neighbours")
    return experiment


def architecture(name: str, settings: Mapping[str, Any]) -> Architecture:
    """With defaults for the settings that are not given."""
    checked = validated(model_entry(name).settings, settings)
    return Architecture(name=name, settings=checked.model_dump(mode="json"))


def changed_decoding(options: DecodeParams, changes: Mapping[str, Any]) -> DecodeParams:
    options = validated(DecodeParams, {**dict(options), **changes})
    if changes.get("consensus") or changes.get("length_penalty"):
        check_ranking(options)
    return options


def check_ranking(decode: DecodeParams) -> None:
    if decode.beam == 1 and (decode.consensus or decode.length_penalty):
        raise VidcapError("consensus and length_penalty rank a beam: set beam above 1")
