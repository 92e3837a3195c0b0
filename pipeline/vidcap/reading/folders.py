"""Data sets that are a folder of videos, each with its subtitles, its captions or nothing."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from vidcap.media.finding import SUFFIXES, files_under, videos_under
from vidcap.media.playback import playbacks
from vidcap.reading.clips import Clip, Collector
from vidcap.reading.grids import delimited
from vidcap.reading.headers import NoHeader
from vidcap.reading.matching import find_videos, videos_in_other_folders
from vidcap.reading.names import LIST_SUFFIXES, clean_id, endings, split_of_file
from vidcap.reading.source import NoAnnotations, Source
from vidcap.reading.subtitles import SUBTITLE_SUFFIXES, read_cues
from vidcap.support.errors import VidcapError, some
from vidcap.support.paths import path_below
from vidcap.support.progress import note

_OTHER_SUBTITLES = (".dfxp", ".json3", ".sami", ".sbv", ".scc", ".smi", ".srv3", ".sub", ".ttml")
_FLAGS = r"(\.(cc|default|forced|foreign|full|hi|sdh))*"
# As in .eng, .pt-BR, .es-419, .en-orig and .en.sdh
_LANGUAGE = re.compile(rf"{_FLAGS}(\.[a-z]{{2,3}}([-_](\w{{2,4}}|\w+(-\w+)+))?)?{_FLAGS}$")
_TIMED_LINE = re.compile(r"\W?(\d+([:.]\d+)+[^\w.:]+){2}|\d+\t\d+\t")
_DOCUMENT = re.compile(r"(readme|licen[cs]e|notes?|changelog|requirements)\b", re.I)


def read_videos(source: Source, collector: Collector) -> None:
    """Add every video as a test clip with no references."""
    paths = videos_under(source.root)
    if not paths:
        raise NoAnnotations(f"{source.root} holds no videos")
    for path in paths:
        collector.add(path_below(source.root, path), [], str(path), "test")


def read_subtitles(source: Source, collector: Collector) -> None:
    """Each cue is a clip."""
    subtitles = _subtitles_by_video(source)
    files = _find_their_videos(subtitles, source, collector)
    by_file = playbacks(files.values())
    # Subtitles are timed in a player, which counts from the container's start.
    delays = {id: by_file[file].delay for id, file in files.items() if file in by_file}
    for video, path in subtitles.items():
        cues = list(read_cues(path, source.reader.text_of(path)))
        if not cues and len(subtitles) > 1:
            collector.dropped["empty subtitle files, with no cues"] += 1
        for origin, span, text in cues:
            collector.add(video, [text], origin, span=span, delay=delays.get(video, 0))


def add_subtitle_file(path: Path, text: str, collector: Collector) -> None:
    """Add one file's cues, timed from the first frame of a video that lies beside it."""
    beside = {clean_id(v.name): v for v in path.parent.iterdir() if v.suffix.lower() in SUFFIXES}
    name = _video_name(path, {name.casefold() for name in beside})
    playback = next(iter(playbacks([beside[name]] if name in beside else []).values()), None)
    video, delay = name or _LANGUAGE.sub("", path.stem), playback.delay if playback else 0.0
    for origin, span, caption in read_cues(path, text):
        collector.add(video, [caption], origin, span=span, delay=delay)


def caption_files(source: Source) -> list[Path]:
    """Text files that are named after videos, unless there is a table."""
    is_asked_for = source.params.annotations == ("*.txt",)
    texts = [path for path in source.others() if path.suffix.lower() == ".txt"]
    if not texts or (source.params.annotations and not is_asked_for):
        return []
    names = _video_names(source)
    named = [path for path in texts if clean_id(path.stem).casefold() in names]
    unnamed = set(texts).difference(named)
    # Downloaders leave a.json or a.info.json beside a.mp4, and those are no tables.
    has_table = any(
        path.suffix.lower() not in LIST_SUFFIXES
        and not (path.suffix == ".json" and _video_name(path, names))
        for path in source.others()
    )
    if not is_asked_for and (
        has_table or not named or any(_has_header(p, source) for p in (named[0], *unnamed))
    ):
        return []
    no_captions = {path for path in unnamed if split_of_file(path) or _DOCUMENT.match(path.name)}
    return [path for path in texts if path not in no_captions]


def read_caption_files(paths: list[Path], source: Source, collector: Collector) -> None:
    """Each line of NAME.txt is a caption of the video NAME."""
    source.read = paths
    files = _find_their_videos({source.id_of(path): path for path in paths}, source, collector)
    collector.dropped["videos with no file of captions"] += len(source.videos) - len(files)
    for path in paths:
        lines = [*filter(str.strip, source.reader.text_of(path).split("\n"))]
        if source.params.spans and any(map(_TIMED_LINE.match, lines)):
            raise VidcapError(f"{path} holds times. Give timed captions as a table or as subtitles")
        collector.add(source.id_of(path), lines, str(path))


def _has_header(path: Path, source: Source) -> bool:
    try:
        delimited(path, source.reader.text_of(path), source.reader.wanted)
    except NoHeader:
        return False
    return True


def _subtitles_by_video(source: Source) -> dict[str, Path]:
    patterns = source.params.annotations
    paths = files_under(source.root, SUBTITLE_SUFFIXES + _OTHER_SUBTITLES)
    paths = [path for path in paths if not patterns or any(map(path.match, patterns))]
    if unread := [path for path in paths if path.suffix.lower() in _OTHER_SUBTITLES]:
        note(f"warning: not read: {some(map(str, unread))}. Convert such subtitles to SRT")
    source.read = [p for suffix in SUBTITLE_SUFFIXES for p in paths if p.suffix.lower() == suffix]
    if not source.read:
        raise NoAnnotations(
            f"{source.root} holds no {' or '.join(patterns or SUBTITLE_SUFFIXES)} files"
        )
    names = _video_names(source)
    choices: defaultdict[str, list[Path]] = defaultdict(list)
    for path in source.read:
        name = _video_name(path, names) or _LANGUAGE.sub("", path.stem)
        choices[source.id_of(path.with_stem(name))].append(path)
    for video, files in choices.items():
        if len({file.stem for file in files}) > 1:
            ending = files[0].name[len(endings(video)[-1]) :]
            raise VidcapError(
                f"{video} has several subtitle files ({some(file.name for file in files)}). "
                f"Choose with a pattern in dataset.annotations, such as '*{ending}'"
            )
        if len(files) > 1:
            note(f"{files[1]} is not read, since {files[0].name} is")
    return {video: files[0] for video, files in sorted(choices.items())}


def _video_names(source: Source) -> set[str]:
    return {endings(video)[-1].casefold() for video in source.videos}


def _video_name(path: Path, video_names: set[str]) -> str:
    """The longest video's name that it starts with: `talk` for `talk.English.sdh.srt`."""
    parts = path.stem.split(".")
    names = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
    return next((name for name in names if clean_id(name).casefold() in video_names), "")


def _find_their_videos(
    paths: Mapping[str, Path], source: Source, collector: Collector
) -> dict[str, Path]:
    """The videos, by the ids of their files of subtitles or captions."""
    collector.aliases |= videos_in_other_folders(paths, source.videos, source.video_folder)
    clips = [Clip(id, (), "", collector.aliases.get(id, ()), str(paths[id])) for id in paths]
    return find_videos(clips, source.video_folder)
