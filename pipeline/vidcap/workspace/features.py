"""The `extract` stage: one feature's store, by its plan."""

from vidcap.backbones.resolve import Extractable, resolve
from vidcap.config.sections import Feature, ImportedFeature
from vidcap.datasets.dataset import Clip
from vidcap.extraction.stores import extract_store
from vidcap.files import read_json
from vidcap.store.exchange import import_store
from vidcap.workspace import layout
from vidcap.workspace.layout import ExtractPlan, plan_file, read_record, user_path

_OWN_TO_A_LAYER = {"layer", "frames", "grid", "on_error"}


def make_store(name: str) -> None:
    feature = read_record(ExtractPlan, plan_file("extract", name)).feature
    folder = layout.FEATURES / name
    if isinstance(feature, ImportedFeature):
        clips = [Clip(id, (), "", tuple(own)) for id, own in read_json(layout.ALIASES).items()]
        sources, ids = ([*map(user_path, paths)] for paths in (feature.sources, feature.ids))
        import_store(folder, sources, ids, feature.key, clips)
        return
    own = resolve(feature)
    companions = _companions(feature, own) if own.recipe.weights else []
    skip = feature.on_error == "skip"
    extract_store(folder, own, layout.read_videos(), skip_errors=skip, companions=companions)


def _companions(feature: Feature, own: Extractable) -> list[Extractable]:
    """The other planned features of the same network that take no more frames."""
    found: list[Extractable] = []
    for path in sorted(plan_file("extract", "any").parent.glob("*.json")):
        other = read_record(ExtractPlan, path).feature
        if isinstance(other, Feature) and other.frames <= feature.frames:
            same = other.model_dump(exclude=_OWN_TO_A_LAYER) == feature.model_dump(
                exclude=_OWN_TO_A_LAYER
            )
            if same and (companion := resolve(other)) not in (own, *found):
                found.append(companion)
    return found
