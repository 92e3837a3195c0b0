"""Resolving `params.yaml` into one small file for each stage."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from vidcap.backbones.resolve import checksum, describe, local_weights, resolve
from vidcap.catalog.backbones import family_of
from vidcap.config.params import Params, at
from vidcap.config.sections import Experiment, Feature, ImportedFeature
from vidcap.errors import VidcapError
from vidcap.files import FileMemo, digest
from vidcap.store.cache import scratch
from vidcap.store.exchange import source_files
from vidcap.workspace import fingerprint
from vidcap.workspace.layout import (
    DecodePlan,
    ExtractPlan,
    ReportPlan,
    TrainPlan,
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
    for name, experiment in params.experiments.items():
        with at(f"params.yaml: experiments.{name}"):
            if has_videos:
                _check_regions(experiment, params.features)
            vectors = word_vectors_file(experiment.model.settings)
            plans[plan_file("train", name)] = TrainPlan(
                model=experiment.model,
                streams=experiment.streams,
                train=experiment.train,
                content=vectors and checksum(vectors),
                code=fingerprint.train_code(experiment.model.name),
            )
        plans[plan_file("decode", name)] = DecodePlan(
            decode=experiment.decode, code=fingerprint.decode_code()
        )
    plans[plan_file("report", "all")] = ReportPlan(
        experiments=tuple(params.experiments), report=params.report, code=fingerprint.report_code()
    )
    return plans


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
    describe(feature)
    weights = local_weights(feature)
    is_custom = family_of(feature.backbone) == "custom"
    identity = resolve(feature).recipe.weights if is_custom else weights and checksum(weights)
    return ExtractPlan(feature=feature, content=identity, code=fingerprint.extract_code(feature))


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
