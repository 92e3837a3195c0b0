"""Resolving `params.yaml` into one small file for each stage."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from vidcap.backbones.resolve import checksum, describe, local_weights, resolve
from vidcap.catalog.backbones import family_of
from vidcap.config.params import Params, at
from vidcap.config.sections import Experiment, Feature, ImportedFeature, ImportedPredictions
from vidcap.errors import VidcapError, did_you_mean
from vidcap.files import FileMemo, digest, file_digest
from vidcap.plugins import plugin_sources
from vidcap.scoring.choosing import further_keys, metrics_with
from vidcap.source_code import syntax
from vidcap.store.cache import scratch
from vidcap.store.exchange import source_files
from vidcap.workspace import fingerprint
from vidcap.workspace.creating import scores_while_decoding
from vidcap.workspace.layout import (
    DecodePlan,
    EvaluatePlan,
    ExtractPlan,
    ImportedPlan,
    ReportPlan,
    TrainPlan,
    UntrainedPlan,
    plan_file,
    read_record,
    user_path,
)


def make_plans(params: Params, has_videos: bool, clips: str | None = None) -> dict[Path, BaseModel]:
    """Every plan by its file. This is where names that only a library knows are checked."""
    plans: dict[Path, BaseModel] = {}
    for name, feature in params.features.items():
        with at(f"params.yaml: features.{name}"):
            plans[plan_file("extract", name)] = _extract_plan(name, feature, has_videos, clips)
    train_code = cache(fingerprint.train_code)  # experiments often share a model
    decode_code = fingerprint.decode_code()
    if scores_while_decoding():
        decode_code += fingerprint.score_code()
    for name, imported in params.experiments.items():
        if isinstance(imported, ImportedPredictions):
            with at(f"params.yaml: experiments.{name}"):
                plans[plan_file("decode", name)] = _imported_plan(name, imported)
            plans[plan_file("train", name)] = UntrainedPlan(untrained="predictions")
    for name, experiment in params.trained.items():
        with at(f"params.yaml: experiments.{name}"):
            if has_videos:
                _check_regions(experiment, params.features)
            vectors = word_vectors_file(experiment.model.settings)
            plans[plan_file("train", name)] = TrainPlan(
                model=experiment.model,
                streams=experiment.streams,
                train=experiment.train,
                content=vectors and checksum(vectors),
                code=train_code(experiment.model.name),
                self_critical_code=fingerprint.self_critical_code()
                if experiment.train.self_critical_epochs
                else None,
            )
        plans[plan_file("decode", name)] = DecodePlan(decode=experiment.decode, code=decode_code)
    with at("params.yaml: report.metrics"):
        metrics = further_keys(params.report.metrics)
        metrics_with(metrics)
    plans[plan_file("evaluate", "all")] = EvaluatePlan(
        code=fingerprint.score_code(metrics), metrics=metrics
    )
    plans[plan_file("report", "all")] = ReportPlan(
        experiments=tuple(params.experiments),
        report=params.report,
        code=fingerprint.report_code(metrics),
    )
    return plans


def unused_settings(params: Params) -> Iterator[str]:
    """A warning for each key of a plugin model's experiment that its code never mentions."""
    for name, experiment in params.trained.items():
        settings = experiment.model.typed_settings()
        if not settings.model_extra:  # only a plugin that declares no settings has any
            continue
        model = experiment.model.name
        users_files = plugin_sources(model)
        users_code = " ".join(map(syntax, users_files))
        inherited_files = fingerprint.model_files(model) - users_files
        inherited_code = " ".join(path.read_text("utf-8") for path in inherited_files)
        for key in settings.model_extra:
            is_inherited = re.search(rf"settings\.{re.escape(key)}\b", inherited_code)
            if ascii(key) not in users_code and not is_inherited:
                hint = did_you_mean(key, type(settings).model_fields)
                yield f"experiments.{name}: {model} never reads {key!r}.{hint}"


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


def _extract_plan(
    name: str, feature: Feature | ImportedFeature, has_videos: bool, clips: str | None
) -> ExtractPlan:
    if isinstance(feature, ImportedFeature):
        named = [user_path(path) for path in (*feature.sources, *feature.ids)]
        absent = [path for path in named if not path.exists()]
        if absent and (pulled := _earlier_plan(name, feature)):
            return pulled
        if absent:
            raise VidcapError(f"{absent[0]}: no such file or folder")
        with FileMemo(scratch() / "imports.json") as memo:
            content = digest(
                [[(f.name, memo.get(f)) for f in source_files(path)] for path in named]
            )
        return ExtractPlan(
            feature=feature, content=content, code=fingerprint.extract_code(feature), clips=clips
        )
    if not has_videos and (pulled := _earlier_plan(name, feature)):
        return pulled  # nothing could be extracted here, so nothing should make the store stale
    licence = describe(feature).licence
    weights = local_weights(feature)
    is_custom = family_of(feature.backbone) == "custom"
    identity = resolve(feature).recipe.weights if is_custom else weights and checksum(weights)
    if feature.weights != "pretrained":
        licence = (
            "none: they are random"
            if feature.weights == "random"
            else f"the user's own file. The published weights: {licence}"
        )
    code = fingerprint.extract_code(feature)
    return ExtractPlan(feature=feature, content=identity, code=code, licence=licence)


def _imported_plan(name: str, experiment: ImportedPredictions) -> ImportedPlan:
    groups = (experiment.predictions, *experiment.also_test.values())
    paths = [user_path(path) for group in groups for path in group]
    if absent := [path for path in paths if not path.is_file()]:
        with suppress(VidcapError, ValidationError):  # a colleague may have pulled its results
            if (
                pulled := read_record(ImportedPlan, plan_file("decode", name))
            ).experiment == experiment:
                return pulled
        raise VidcapError(f"predictions: no such file: {absent[0]}")
    content = digest([file_digest(path) for path in paths])
    return ImportedPlan(experiment=experiment, content=content, code=fingerprint.import_code())


def _earlier_plan(name: str, feature: Feature | ImportedFeature) -> ExtractPlan | None:
    with suppress(VidcapError, ValidationError):
        plan = read_record(ExtractPlan, plan_file("extract", name))
        if plan.feature == feature:
            return plan
    return None


def _check_regions(
    experiment: Experiment, features: Mapping[str, Feature | ImportedFeature]
) -> None:
    first = features[experiment.streams[0]]
    if experiment.model.name == "mam_rnn" and isinstance(first, Feature):
        backbone = describe(first)
        is_map = backbone.layer(first.layer) in backbone.maps and first.grid > 1
        if experiment.model.settings["attention"] == "both" and not is_map:
            raise VidcapError(
                f"mam_rnn attends to the regions of its first stream, and {experiment.streams[0]} "
                "has none: give that feature layer: map, or the model attention: frame"
            )
