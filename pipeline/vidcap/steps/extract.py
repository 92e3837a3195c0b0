"""The `extract` stage: one feature's store, by its plan."""

from vidcap.backbones.resolve import Extractable, resolve
from vidcap.config.sections import Feature, ImportedFeature
from vidcap.extraction.stores import extract_store
from vidcap.planning import layout
from vidcap.planning.layout import ExtractPlan, plan_file, read_record
from vidcap.planning.spare_stores import restore_extracted, restore_imported
from vidcap.reading.clips import Clip
from vidcap.store.exchange import import_store
from vidcap.support.files import read_json
from vidcap.support.memo import Memo
from vidcap.support.paths import user_path

_KEYS_THAT_MAY_DIFFER = {"layer", "frames", "grid", "decoder", "on_error"}


def make_store(name: str) -> None:
    plan = read_record(ExtractPlan, plan_file("extract", name))
    feature, folder = plan.feature, layout.FEATURES / name
    if isinstance(feature, ImportedFeature):
        clips = [
            Clip(id, (), "", tuple(aliases)) for id, aliases in read_json(layout.ALIASES).items()
        ]
        sources, ids = ([*map(user_path, paths)] for paths in (feature.sources, feature.ids))
        restore_imported(folder)
        with Memo[str](f"imported/{name}", version=plan.code) as memo:
            import_store(
                folder, sources, ids, feature.key, clips, feature.batched, feature.padded, memo
            )
        return
    extractable = resolve(feature)
    companions = _companions(feature, extractable) if extractable.recipe.weights else []
    restore_extracted(folder, extractable.recipe)
    extract_store(
        folder,
        extractable,
        layout.read_videos(),
        skip_errors=feature.on_error == "skip",
        companions=companions,
        keeps_others=False,
    )


def shares_pass(feature: Feature, other: Feature) -> bool:
    """Whether extracting `feature` also gives `other`: the same network, and no more frames."""
    ours, theirs = (f.model_dump(exclude=_KEYS_THAT_MAY_DIFFER) for f in (feature, other))
    return ours == theirs and other.frames <= feature.frames


def _companions(feature: Feature, extractable: Extractable) -> list[Extractable]:
    """The other planned features that share its pass."""
    companions: dict[str, Extractable] = {}
    for path in sorted(plan_file("extract", "any").parent.glob("*.json")):
        other = read_record(ExtractPlan, path).feature
        if isinstance(other, Feature) and shares_pass(feature, other):
            companion = resolve(other)
            if companion.recipe.key != extractable.recipe.key:
                companions[companion.recipe.key] = companion
    return list(companions.values())
