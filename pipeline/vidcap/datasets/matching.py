"""Matching clips to the files, or other things, that are named after them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from vidcap.datasets.dataset import Clip, clean_id
from vidcap.errors import VidcapError
from vidcap.media.finding import files_under


def match_names(clips: Iterable[Clip], names: Sequence[str], above: str = "") -> dict[str, str]:
    """For each clip that has one, the name whose last parts are its id or one of its aliases.

    Suffixes such as `.mp4` do not count. Letter case counts unless it alone prevents a match.
    `above` is the folder that the names are relative to.
    """
    endings: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        parts = clean_id(f"{above}/{name}").split("/")
        for start in range(len(parts)):
            endings["/".join(parts[start:])].append(name)
    clips = list(clips)
    exact = {name for clip in clips for name in (clip.id, *clip.aliases)}
    spare: defaultdict[str, list[str]] = defaultdict(list)
    for ending, holders in endings.items():
        if ending not in exact:
            spare[ending.casefold()] += holders
    owners: dict[str, Clip] = {}
    for clip in clips:
        own = (clip.id, *clip.aliases)
        options = [endings.get(name) for name in own] + [spare.get(name.casefold()) for name in own]
        # `b/a` is not clip `a`'s when the annotations name `b/a` too.
        found = [
            name
            for name in next(filter(None, options), [])
            if clean_id(name) in own or clean_id(name) not in exact
        ]
        where = clip.origin or "the data set"
        if len(found) > 1:
            raise VidcapError(
                f"{where}: clip {clip.id!r} could be {found[0]} or {found[1]}. Remove one, or "
                "give the id its folder"
            )
        if found and (other := owners.setdefault(found[0], clip)) is not clip:
            raise VidcapError(f"{where}: clips {clip.id!r} and {other.id!r} are both {found[0]}")
    return {clip.id: name for name, clip in owners.items()}


def find_videos(clips: Sequence[Clip], folder: Path) -> dict[str, Path]:
    """The file of each clip that has one below `folder`. An id may start above that folder."""
    above = folder.absolute().as_posix()
    paths = [path.relative_to(folder) for path in files_under(folder) if path.exists()]
    found = match_names(clips, [path.as_posix() for path in paths], above)
    return {id: folder / name for id, name in found.items()}
