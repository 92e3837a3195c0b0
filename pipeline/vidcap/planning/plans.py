"""Resolving `params.yaml` into one small file for each stage."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from vidcap.backbones.resolve import content_checksum, describe, embeds_text, resolve, with_commit
from vidcap.catalog.backbones import family_of
from vidcap.config.params import Params
from vidcap.config.sections import Feature, ImportedFeature
from vidcap.evaluation.sentence_encoder import needs_sentence_model
from vidcap.planning import fingerprint
from vidcap.planning.experiment_plans import experiment_plans
from vidcap.planning.extra_text import ExtraText
from vidcap.planning.layout import EvaluatePlan, ExtractPlan, ReportPlan, earlier_record, plan_file
from vidcap.scoring.choosing import further_keys, metrics_with
from vidcap.scoring.clip_score import IMAGE_TEXT_METRICS
from vidcap.store.sources import source_checksums
from vidcap.support.errors import VidcapError, at, did_you_mean
from vidcap.support.files import digest
from vidcap.support.paths import user_path
from vidcap.support.plugins import plugin_sources
from vidcap.support.source_code import syntax


def make_plans(
    params: Params,
    has_videos: bool,
    clips: str | None = None,
    extra_text: Mapping[Path, ExtraText] | None = None,
) -> dict[Path, BaseModel]:
    """Every plan by its file. This is where names that only a library knows are checked."""
    plans: dict[Path, BaseModel] = {}
    pinned = {}  # the features, each with the commit of its weights
    for name, feature in params.features.items():
        with at(f"params.yaml: features.{name}"):
            plan = _extract_plan(name, feature, has_videos, clips)
        plans[plan_file("extract", name)], pinned[name] = plan, plan.feature
    params = replace(params, features=pinned)
    for name in params.experiments:
        with at(f"params.yaml: experiments.{name}"):
            train, decode = experiment_plans(name, params, has_videos, extra_text or {})
        plans[plan_file("train", name)], plans[plan_file("decode", name)] = train, decode
    with at("params.yaml: report.metrics"):
        metrics = further_keys(params.report.metrics)
        metrics_with(metrics)
        needs_sentence_model(metrics)
        needs_images = not IMAGE_TEXT_METRICS.keys().isdisjoint(metrics)
        image_text = _image_text_feature(params) if needs_images else None
    plans[plan_file("evaluate", "all")] = EvaluatePlan(
        code=fingerprint.score_code(metrics),
        metrics=metrics,
        image_text=image_text,
        java=params.report.java,
        languages={name: dataset.language for name, dataset in params.dataset.sets.items()},
    )
    plans[plan_file("report", "all")] = ReportPlan(
        experiments=tuple(params.experiments),
        report=params.report,
        code=fingerprint.report_code(metrics),
    )
    return plans


def unused_settings(params: Params) -> Iterator[str]:
    """A warning for each key of a plugin model's experiment that its code never mentions."""
    for name, experiment in params.experiments.items():
        settings = experiment.model.typed_settings()
        if not settings.model_extra:  # only a plugin that declares no settings has any
            continue
        model = experiment.model.name
        users_files = plugin_sources(model)
        users_code = " ".join(map(syntax, users_files))
        inherited_files = plugin_sources(model, ("vidcap.models.",)) - users_files
        inherited_code = " ".join(path.read_text("utf-8") for path in inherited_files)
        for key in settings.model_extra:
            is_inherited = re.search(rf"settings\.{re.escape(key)}\b", inherited_code)
            if ascii(key) not in users_code and not is_inherited:
                hint = did_you_mean(key, type(settings).model_fields)
                yield f"experiments.{name}: {model} never reads {key!r}.{hint}"


def _extract_plan(
    name: str, feature: Feature | ImportedFeature, has_videos: bool, clips: str | None
) -> ExtractPlan:
    pulled = earlier_record(ExtractPlan, plan_file("extract", name))
    earlier = pulled and pulled.feature
    if isinstance(feature, Feature) and isinstance(earlier, Feature) and earlier.commit:
        is_same_network = earlier.backbone == feature.backbone
        feature = with_commit(feature, earlier.commit) if is_same_network else feature
    pulled = pulled if earlier == feature else None
    if isinstance(feature, ImportedFeature):
        named = [user_path(path) for path in (*feature.sources, *feature.ids)]
        absent = [path for path in named if not path.exists()]
        if absent and pulled:
            return pulled
        if absent:
            raise VidcapError(f"{absent[0]}: no such file or folder")
        content = digest([source_checksums(path) for path in named])
        return ExtractPlan(
            feature=feature, content=content, code=fingerprint.extract_code(feature), clips=clips
        )
    if not has_videos and pulled:
        return pulled  # nothing could be extracted here, so nothing should make the store stale
    feature = with_commit(feature)
    licence = describe(feature).licence
    is_custom = family_of(feature.backbone) == "custom"
    identity = resolve(feature).recipe.weights if is_custom else content_checksum(feature)
    if feature.weights != "pretrained":
        licence = (
            "none: they are random"
            if feature.weights == "random"
            else f"the user's own file. The published weights: {licence}"
        )
    code = fingerprint.extract_code(feature)
    return ExtractPlan(feature=feature, content=identity, code=code, licence=licence)


def _image_text_feature(params: Params) -> str:
    for name, feature in params.features.items():
        if not (isinstance(feature, Feature) and embeds_text(feature)):
            continue
        if describe(feature).takes_single_frames:
            return name
    raise VidcapError(
        "CLIPScore needs a feature whose backbone embeds single frames and captions, such as "
        "{backbone: hf:google/siglip2-base-patch16-224}"
    )
