"""Matching clips to the files, or other things, that are named after them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from vidcap.media.finding import videos_under
from vidcap.reading.clips import Clip
from vidcap.reading.names import clean_id, endings
from vidcap.support.errors import VidcapError
from vidcap.support.paths import path_below

_ABSOLUTE = re.compile(r"([A-Za-z]:)?/")


def match_names(clips: Iterable[Clip], names: Sequence[str], above: str = "") -> dict[str, str]:
    """For each clip that has one, the name whose last parts are its id or one of its aliases.

    Suffixes such as `.mp4` do not count. Letter case counts unless it alone prevents a match.
    `above` is the folder that the names are relative to.
    """
    clips = list(clips)
    exact = {name for clip in clips for name in (clip.id, *clip.aliases)}
    most_parts = 1 + max((name.count("/") for name in exact), default=0)
    by_ending: defaultdict[str, list[str]] = defaultdict(list)
    for name in names:
        for ending in endings(clean_id(f"{above}/{name}"), most_parts):
            by_ending[ending].append(name)
    in_any_case: defaultdict[str, list[str]] = defaultdict(list)
    for ending, holders in by_ending.items():
        if ending not in exact:
            in_any_case[ending.casefold()] += holders
    owners: dict[str, Clip] = {}
    for clip in clips:
        clip_names = (clip.id, *clip.aliases)
        options = [by_ending.get(name) for name in clip_names]
        options += [in_any_case.get(name.casefold()) for name in clip_names]
        if _ABSOLUTE.match(clip.id):  # a path from another machine ends with the one here
            options += [
                [name for name in by_ending.get(ending, ()) if clean_id(name) == ending]
                for ending in endings(clip.id)
            ]
        # `b/a` is not clip `a`'s when the annotations name `b/a` too.
        matches = [
            name
            for name in next(filter(None, options), [])
            if clean_id(name) in clip_names or clean_id(name) not in exact
        ]
        where = clip.origin or "the data set"
        if len(matches) > 1:
            raise VidcapError(
                f"{where}: clip {clip.id!r} could be {matches[0]} or {matches[1]}. Remove one, or "
                "give the id its folder"
            )
        if matches and (other := owners.setdefault(matches[0], clip)) is not clip:
            raise VidcapError(f"{where}: clips {clip.id!r} and {other.id!r} are both {matches[0]}")
    return {clip.id: name for name, clip in owners.items()}


def match_files(clips: Sequence[Clip], names: Sequence[str], above: str = "") -> dict[str, str]:
    """As `match_names`, but a span gets the name of its file."""
    files = {
        clip.video: replace(clip, id=clip.video, span=None) if clip.span else clip for clip in clips
    }
    matches = match_names(files.values(), names, above)
    return {clip.id: matches[clip.video] for clip in clips if clip.video in matches}


def find_videos(clips: Sequence[Clip], folder: Path) -> dict[str, Path]:
    """The file of each clip that has one below `folder`. An id may start above that folder."""
    paths = {path_below(folder, path): path for path in videos_under(folder) if path.exists()}
    matches = match_files(clips, list(paths), folder.absolute().as_posix()) if paths else {}
    return {id: paths[name] for id, name in matches.items()}


def videos_in_other_folders(
    paths: Mapping[str, Path], videos: Sequence[str], folder: Path
) -> dict[str, tuple[str, ...]]:
    """Aliases that pair `subtitles/talk.srt` with `videos/talk.mp4`, if it has none beside it.

    Their paths may differ in one folder, or in those that all `paths` share. So a subtitle in
    `subtitles/season1` never gets the video of the same name in `videos/season2`.
    """
    video_folders = {(folder / video).parent for video in videos}
    by_name: defaultdict[str, list[str]] = defaultdict(list)
    for video in videos:
        if paths.keys().isdisjoint(endings(video)):
            by_name[endings(video)[-1].casefold()].append(video)
    shared = set.intersection(*(set(id.split("/")[:-1]) for id in paths))
    aliases: dict[str, tuple[str, ...]] = {}
    for id, path in paths.items():
        *folders, name = id.split("/")
        by_distance = defaultdict(list)
        for video in by_name[name.casefold()] if path.parent not in video_folders else ():
            differing = set(folders) - set(video.split("/"))
            if len(differing) <= 1 or differing <= shared:
                by_distance[len(differing)].append(video)
        if by_distance:
            nearest = by_distance[min(by_distance)]
            if len(nearest) > 1:
                raise VidcapError(
                    f"{path} could be for {nearest[0]} or {nearest[1]}: move it there"
                )
            aliases[id] = (nearest[0],)
    return aliases
