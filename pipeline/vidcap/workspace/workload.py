"""How much there is to do: the size of the data, and the passes that extraction still needs."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from vidcap.backbones.resolve import describe, resolve, with_commit
from vidcap.backbones.weights import local_copy
from vidcap.catalog.published import DATASETS, DataSize
from vidcap.config.params import Params
from vidcap.config.sections import Feature, ImportedFeature
from vidcap.planning import layout
from vidcap.planning.inventory import Inventory
from vidcap.reading.clips import Clip
from vidcap.reading.matching import match_names
from vidcap.steps.extract import shares_pass
from vidcap.store.cache import WorkCache
from vidcap.store.index import INDEX, read_index
from vidcap.store.reader import FeatureStore
from vidcap.store.sources import opened
from vidcap.support.errors import VidcapError, at
from vidcap.support.paths import user_path

_ZIPF_EXPONENT = 1.3  # it gives about the vocabularies of MSVD and MSR-VTT

CaptionsByClip = Sequence[Sequence[str]]
Shape = tuple[int, ...]  # of one clip's features: (times, width) or (times, rows, columns, width)


@dataclass(frozen=True)
class Workload:
    train_captions: CaptionsByClip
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
        """The most that it reads: short clips have fewer, and two samplings may share some."""
        return self.clips * sum({feature.frames for feature in self.features.values()})


def published_workload(params: Params) -> Workload | None:
    """A published data set's size, for annotations that are not here yet."""
    if (published := DATASETS.get(params.dataset.format)) is None:
        return None
    clips, captions = published.size.clips, _made_up_captions(published.size)
    return Workload(captions, clips, {}, f"all {clips} clips of {params.dataset.format}")


def _made_up_captions(size: DataSize) -> CaptionsByClip:
    """Captions as many and as long as the real ones, whose words follow Zipf's law."""
    random = np.random.default_rng(0)
    lengths = random.gamma(6, size.words / size.captions / 6, size.captions).round().astype(int)
    shares = 1 / np.arange(1, size.distinct_words + 1) ** _ZIPF_EXPONENT
    words = map(str, random.choice(len(shares), lengths.sum(), p=shares / shares.sum()).tolist())
    by_clip = np.array_split(lengths, size.train_clips)
    return [[" ".join(islice(words, length)) for length in clip] for clip in by_clip]


def pulled_workload() -> Workload:
    captions = list(layout.read_captions("train").values())
    return Workload(captions, 0, {}, "the clips that were pulled")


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
        return Workload([clip.captions for clip in train], total, here, scope)
    scope = f"{len(listed)} clips"
    if (times := round(total / len(listed))) > 1:
        scope += f" (all {total} would take about {times} times the time and disk)"
    return Workload([clip.captions for clip in usable], len(here), here, scope)


def passes(params: Params, names: Collection[str], workload: Workload) -> Iterator[Pass]:
    """The passes that the features with those names need, in the order of `params.yaml`."""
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


def feature_shape(feature: Feature) -> Shape:
    """The largest shape that a clip can have."""
    backbone = describe(feature)
    layer = backbone.layer(feature.layer)
    if side := backbone.grid(layer, feature.grid):
        return feature.frames, side, side, backbone.maps[layer]
    return feature.frames, backbone.vectors[layer]


def stream_shape(name: str, params: Params) -> Shape:
    """The largest shape that a clip can have. A store tells where the settings cannot."""
    if isinstance(feature := params.features[name], Feature):
        with suppress(VidcapError):  # its backbone is not on this machine
            return feature_shape(feature)
    if not (layout.FEATURES / name / INDEX).exists():
        raise VidcapError("its features are not imported yet")
    return max(entry.shape for entry in read_index(layout.FEATURES / name).entries.values())


def _with_features(params: Params, ids: set[str], imported: Mapping[str, set[str]]) -> set[str]:
    by_experiment = (
        ids.intersection(*(imported[stream] for stream in row.streams if stream in imported))
        for row in params.experiments.values()
        if row.streams
    )
    return set[str]().union(*by_experiment) or ids  # with none, the run stops before it trains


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
