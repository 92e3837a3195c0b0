"""Captions without videos, for a model to retrieve from. None may be a clip's of the data set."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence

from vidcap.reading.clips import Clip
from vidcap.support.errors import VidcapError

MAX_GROUPS = 200_000  # every model keeps a vector for each


def without_clips_of(
    extra: Sequence[Clip], clips: Collection[Clip], plain: Callable[[str], str]
) -> list[tuple[str, ...]]:
    """The extra clips' captions, but for any clip that is one of `clips`, by id or by captions.

    Under another id, a clip is known by half or more of its captions. Fewer are a coincidence,
    since many clips have "a man is talking". `plain` makes equal captions look the same.
    """
    ids = {name for clip in clips if clip.split != "train" for name in (clip.id, *clip.aliases)}
    owners: dict[str, set[int]] = defaultdict(set)
    for number, clip in enumerate(clips):
        for caption in clip.captions:
            owners[plain(caption)].add(number)
    kept = []
    for clip in extra:
        captions = {plain(caption) for caption in clip.captions} - {""}
        shared = Counter(owner for caption in captions for owner in owners.get(caption, ()))
        if clip.id not in ids and 2 * max(shared.values(), default=0) < len(captions):
            kept.append(tuple(caption for caption in clip.captions if plain(caption)))
    if len(kept) > MAX_GROUPS:
        raise VidcapError(f"it has {len(kept):,} clips or lines, and the limit is {MAX_GROUPS:,}")
    return kept
