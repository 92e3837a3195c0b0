"""Data sets that are a folder of videos: `subtitles` has .srt or .vtt files, `videos` has none."""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from vidcap.datasets.dataset import SPLIT_NAMES, Clip, Collector, clean_id
from vidcap.datasets.matching import find_videos
from vidcap.datasets.source import NoAnnotations, Source
from vidcap.datasets.times import seconds_of
from vidcap.media.finding import files_under
from vidcap.media.jobs import Span
from vidcap.media.playback import playbacks
from vidcap.support.errors import VidcapError, some
from vidcap.support.files import read_text
from vidcap.support.paths import user_path
from vidcap.support.progress import note

SUBTITLE_SUFFIXES = (".srt", ".vtt")

_TIMING = re.compile(r"\s*(?P<start>\d\S*?)\s*-->\s*(?P<end>\d\S*).*")  # settings may follow
_MARKUP = re.compile(
    r"</?(?:[biucv]|em|strong|font|lang|ruby|rt|[\d:.]+)(?:[ .][^>]*)?>|\{\\.*?\}", re.I
)
_ENTITY = re.compile(r"&#?\w+;")  # html.unescape alone would also change "cut&copy"
_BROKEN_TIMING = re.compile(r"[\d:]+:\d\d[.,]\d+\W+[\d:]+:\d\d[.,]\d+")
_LANGUAGE = re.compile(r"\.[a-z]{2,3}([-_][A-Za-z]{2,4})?")  # as in .en, .eng and .pt-BR
_COMMENT = re.compile(r"\n\nNOTE(\s.*)?\Z", re.S)  # in WebVTT alone, and after an empty line


def read_videos(source: Source, collector: Collector) -> None:
    """Every video is a test clip with no references."""
    paths = files_under(source.root)
    if not paths:
        raise NoAnnotations(f"{source.root} holds no videos")
    for path in paths:
        collector.add(path.relative_to(source.root).as_posix(), [], str(path), "test")


def read_subtitles(source: Source, collector: Collector) -> None:
    """Each cue is a clip. A folder named train, val or test gives its videos' split."""
    folder = user_path(source.params.videos or ".", source.root)
    subtitles = _subtitles_by_video(source, folder)
    clips = [Clip(clean_id(video), (), "", origin=str(path)) for video, path in subtitles.items()]
    files = find_videos(clips, folder)
    by_file = playbacks(files.values())
    # Subtitles are timed in a player, which counts from the container's start.
    delays = {id: by_file[file].delay for id, file in files.items() if file in by_file}
    for video, path in subtitles.items():
        folders = video.lower().split("/")[:-1]
        split = next((name for name in folders if name in SPLIT_NAMES), None)
        for origin, span, text in _cues(path, source.params.encoding):
            collector.add(video, [text], origin, split, span, delay=delays.get(clean_id(video), 0))


def _subtitles_by_video(source: Source, folder: Path) -> dict[str, Path]:
    patterns = source.params.annotations
    paths = [
        path
        for path in files_under(source.root, SUBTITLE_SUFFIXES)
        if not patterns or any(map(path.match, patterns))
    ]
    if not paths:
        raise NoAnnotations(
            f"{source.root} holds no {' or '.join(patterns or SUBTITLE_SUFFIXES)} files"
        )
    video_names = {path.stem.casefold() for path in files_under(folder)}
    choices: defaultdict[str, list[Path]] = defaultdict(list)
    for path in paths:
        name = path.relative_to(source.root).with_suffix("")
        has_language = _LANGUAGE.fullmatch(name.suffix) or name.stem.casefold() in video_names
        if has_language and name.name.casefold() not in video_names:
            name = name.with_suffix("")  # talk.en.srt belongs to talk.mp4
        choices[name.as_posix()].append(path)
    for video, files in choices.items():
        if len({file.stem for file in files}) > 1:
            ending = "".join(files[0].suffixes[-2:])
            raise VidcapError(
                f"{video} has several subtitle files ({some(file.name for file in files)}). "
                f"Choose with a pattern in dataset.annotations, such as '*{ending}'"
            )
        if len(files) > 1:
            note(f"{files[1]} is not read, since {files[0].name} is")
    return {video: files[0] for video, files in choices.items()}


def _cues(path: Path, encoding: str) -> Iterator[tuple[str, Span, str]]:
    """A cue is a line of times, and the lines of text down to the next cue or comment."""
    lines = read_text(path, encoding).split("\n")
    starts = [number for number, line in enumerate(lines) if _TIMING.fullmatch(line)]
    has_header = lines[0].startswith("WEBVTT")
    if not starts and lines[0].strip() and not has_header:
        raise VidcapError(f"{path} has no line of times, such as 00:00:01,200 --> 00:00:04,000")
    for start, stop in zip(starts, [*starts[1:], len(lines)], strict=False):
        origin, timing = f"{path}, line {start + 1}", _TIMING.fullmatch(lines[start])
        assert timing
        body = [line.strip() for line in lines[start + 1 : stop]]
        if stop < len(lines) and body and (body[-1].isdigit() or body[-2:-1] == [""]):
            body.pop()  # the next cue's number or name
        if any(map(_BROKEN_TIMING.match, body[1:])):
            raise VidcapError(f"{path}, below line {start + 1}: a line of times lacks its -->")
        text = "\n".join(["", *body])
        if has_header or path.suffix.lower() == ".vtt":
            text = _COMMENT.sub("", text)
        span = seconds_of(timing["start"], origin), seconds_of(timing["end"], origin)
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), _MARKUP.sub("", text))
        yield origin, span, text.replace("\N{WORD JOINER}", "")  # it only breaks up markup
