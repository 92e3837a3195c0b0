"""How much there is to do: the size of the data, and the passes that extraction still needs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from vidcap.backbones.resolve import describe, resolve, with_commit
from vidcap.backbones.weights import local_copy
from vidcap.catalog.published import DATASETS, DataSize
from vidcap.config.params import Params
from vidcap.config.sections import Experiment, Feature, ImportedFeature
from vidcap.planning import layout
from vidcap.planning.inventory import Inventory
from vidcap.reading.clips import Clip
from vidcap.reading.matching import match_names
from vidcap.steps.extract import shares_pass
from vidcap.store.cache import WorkCache
from vidcap.store.reader import FeatureStore
from vidcap.store.sources import opened
from vidcap.support.errors import VidcapError, at
from vidcap.support.paths import user_path
from vidcap.text.tokens import tokenize


@dataclass(frozen=True)
class Workload:
    size: DataSize
    videos: int  # the clips to extract from
    checksums: dict[str, str]  # of those that are here already, by id
    scope: str  # which clips those are, for people


@dataclass(frozen=True)
class Pass:
    """One network's run over the clips that its first feature lacks."""

    features: dict[str, Feature]
    clips: int

    @property
    def frames(self) -> int:
        """At most: short clips have fewer, and two samplings may share some."""
        return self.clips * sum({feature.frames for feature in self.features.values()})


def published_workload(params: Params) -> Workload | None:
    """For annotations that are not here yet."""
    if (published := DATASETS.get(params.dataset.format)) is None:
        return None
    clips = published.size.clips
    return Workload(published.size, clips, {}, f"all {clips} clips of {params.dataset.format}")


def pulled_workload() -> Workload:
    captions = list(layout.read_captions("train").values())
    return Workload(_size(len(captions), captions), 0, {}, "the clips that were pulled")


def imported_clips(params: Params, inventory: Inventory) -> dict[str, set[str]]:
    """The clips that each imported feature has, if it is here and an experiment reads it."""
    clips = [Clip(id, (), "", aliases) for id, aliases in inventory.aliases().items()]
    streams = {stream for row in params.experiments.values() for stream in row.streams}
    imported = {}
    for name, feature in params.features.items():
        if isinstance(feature, ImportedFeature) and name in streams:
            sources, ids = ([*map(user_path, paths)] for paths in (feature.sources, feature.ids))
            if all(path.exists() for path in (*sources, *ids)):
                with at(f"features.{name}"), opened(sources, ids, feature.key) as arrays:
                    imported[name] = set(match_names(clips, list(arrays)))
    return imported


def workload_of(
    params: Params, inventory: Inventory, imported: Mapping[str, set[str]] | None = None
) -> Workload:
    """The clips that have a video or, until there is one to train on, all of them.

    Of those, it trains on the ones that have the `imported` features of some experiment.
    """
    ids = set(inventory.clips)
    with_features = _with_features(params, ids, imported) if imported else ids
    train = [clip for clip in inventory.dataset.split("train") if clip.id in with_features]
    total, listed = len(ids), ids & inventory.checksums.keys()
    usable = [clip for clip in train if clip.id in listed]
    here = {id: inventory.checksums[id] for id in listed & inventory.videos.keys()}
    if not (params.needs_videos and (usable if params.needs_training else listed)):
        count = len(with_features)
        scope = f"all {total} clips" if count == total else f"the {count} clips that have features"
        return Workload(_size(count, [clip.captions for clip in train]), total, here, scope)
    scope = f"{len(listed)} clips"
    if (times := round(total / len(listed))) > 1:
        scope += f" (all {total} would take about {times} times the time and disk)"
    size = _size(len(listed & with_features), [clip.captions for clip in usable])
    return Workload(size, len(here), here, scope)


def passes(params: Params, names: Collection[str], workload: Workload) -> Iterator[Pass]:
    """For the features with those names, in the order of `params.yaml`."""
    features = {name: f for name, f in params.features.items() if isinstance(f, Feature)}
    done: set[str] = set()
    for name, feature in features.items():
        if name not in names or name in done:
            continue
        stored = _stored(name, feature, workload.checksums) if workload.checksums else 0
        if stored < workload.videos:
            shared = {key: f for key, f in features.items() if shares_pass(feature, f)}
            shared = {name: feature} | (shared if describe(feature).is_network else {})
            done |= shared.keys()
            yield Pass(shared, workload.videos - stored)


def feature_shape(feature: Feature) -> tuple[int, ...]:
    """Of one clip, at most: (times, width) or (times, rows, columns, width)."""
    backbone = describe(feature)
    layer = backbone.layer(feature.layer)
    if side := backbone.grid(layer, feature.grid):
        return feature.frames, side, side, backbone.maps[layer]
    return feature.frames, backbone.vectors[layer]


def stream_shapes(params: Params, experiment: Experiment) -> list[tuple[int, ...]] | None:
    """None until its imported features are here. Without the videos, a pulled store tells."""
    shapes = []
    for name in experiment.streams:
        shape, feature = None, params.features[name]
        with suppress(VidcapError):
            entries = FeatureStore(layout.FEATURES / name).index.entries.values()
            shape = max((entry.shape for entry in entries), default=None)
        with suppress(VidcapError):
            shape = feature_shape(feature) if isinstance(feature, Feature) else shape
        if shape is None:
            return None
        shapes.append(shape)
    return shapes


def _with_features(params: Params, ids: set[str], imported: Mapping[str, set[str]]) -> set[str]:
    by_experiment = (
        ids.intersection(*(imported[stream] for stream in row.streams if stream in imported))
        for row in params.experiments.values()
        if row.streams
    )
    return set[str]().union(*by_experiment) or ids  # with none, the run stops before it trains


def _size(clips: int, train_captions: Sequence[Sequence[str]]) -> DataSize:
    captions = [caption for of_a_clip in train_captions for caption in of_a_clip]
    words = tokenize("\n".join(captions))
    return DataSize(clips, len(train_captions), len(captions), len(words), len(set(words)))


def _stored(name: str, feature: Feature, checksums: dict[str, str]) -> int:
    """How many of the clips are in the work cache, or in a store that was pulled."""
    backbone = describe(with_commit(feature))
    sources = (backbone.source, backbone.repacks and backbone.repacks.original)
    would_download = feature.weights == "pretrained" and backbone.source
    if would_download and not any(source and local_copy(source) for source in sources):
        return 0  # a recipe holds the checksum of its weights
    stored: set[str] = set()
    with suppress(VidcapError):  # weights that are missing, or no store yet
        recipe, cache = resolve(feature).recipe, WorkCache()
        cached = cache.videos(recipe)
        stored = {id for id, video in checksums.items() if video in cached}
        if (store := FeatureStore(layout.FEATURES / name)).recipe.key == recipe.key:
            stored |= {id for id in checksums if id in store or id in store.index.skipped}
    return len(stored)
