"""Matching clips to the files, or other things, that are named after them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from vidcap.datasets.dataset import Clip, clean_id
from vidcap.errors import VidcapError
from vidcap.media.finding import files_under


def match_names(clips: Iterable[Clip], names: Sequence[str]) -> dict[str, str]:
    """For each clip that has one, the name whose last parts are its id or one of its aliases.

    Suffixes such as `.mp4` do not count. Letter case counts unless it alone prevents a match.
    """
    endings: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        parts = clean_id(name).split("/")
        for start in range(len(parts)):
            endings["/".join(parts[start:])].append(name)
    clips = list(clips)
    exact = {name for clip in clips for name in (clip.id, *clip.aliases)}
    spare: defaultdict[str, list[str]] = defaultdict(list)
    for ending, holders in endings.items():
        if ending not in exact:
            spare[ending.casefold()] += holders
    matches = {}
    for clip in clips:
        own = (clip.id, *clip.aliases)
        options = [endings.get(name) for name in own] + [spare.get(name.casefold()) for name in own]
        found = next(filter(None, options), [])
        # `a` beside `b/a` is no puzzle when the annotations name both.
        if len(found) > 1:
            found = [n for n in found if clean_id(n) in own or clean_id(n) not in exact] or found
        if len(found) > 1:
            raise VidcapError(
                f"{clip.origin or 'the data set'}: clip {clip.id!r} could be {found[0]} or "
                f"{found[1]}. Remove one, or give the id its folder"
            )
        if found:
            matches[clip.id] = found[0]
    return matches


def find_videos(clips: Iterable[Clip], folder: Path) -> dict[str, Path]:
    """The file of each clip that has one below `folder`."""
    names = [path.relative_to(folder).as_posix() for path in files_under(folder) if path.exists()]
    return {id: folder / name for id, name in match_names(clips, names).items()}
