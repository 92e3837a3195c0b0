"""Subtitles and chapters, read and written, against ffmpeg."""

import json
import subprocess
from pathlib import Path

import pytest

from support.videos import ffmpeg
from vidcap import read_dataset, read_frames
from vidcap.captioning.bulk import Outcome
from vidcap.captioning.subtitles import subtitles_of, to_ffmetadata, to_subtitles
from vidcap.cli.caption_lists import Printer
from vidcap.scoring.dense import Event

pytestmark = pytest.mark.usefixtures("needs_ffmpeg")

AWKWARD = [
    "NOTE the dog",
    "NOTE",
    "1984",
    "ends in \\",
    "two \\\\",
    "WEBVTT",
    "[CHAPTER]",
    "<i>a</i> &amp; &copy {\\an8}",
    "00:00:01,000 --> 00:00:02,000",
    "7",
]


def write_late_video(name):
    """Its sound starts at once. Its picture plays from 2 to 6 seconds, and turns white at 4."""
    picture = "color=black:size=64x48:rate=10:duration=4,negate=enable='gte(t,2)'"
    codecs = "-c:v libx264 -c:a " + ("pcm_s16le" if name.endswith("mkv") else "aac")
    inputs = f"-itsoffset 2 -f lavfi -i {picture} -f lavfi -i sine=d=6:r=48000"
    ffmpeg(f"{inputs} -fps_mode passthrough {codecs} {name}")
    return Path(name)


def cues_of(texts, seconds=1):
    return [Event(n * seconds, (n + 1) * seconds, text) for n, text in enumerate(texts)]


def ffprobe(what, name):
    command = ["ffprobe", "-v", "error", f"-show_{what}", "-of", "json", name]
    return json.loads(subprocess.check_output(command))[what]


@pytest.mark.parametrize("name", ["late.mkv", "late.mp4", "late.ts"])
def test_a_cue_is_read_as_the_pictures_that_a_player_shows_with_it(name):
    cues = [(0, 1, "no picture yet"), (1, 3.9, "black"), (4.1, 6, "white")]
    Path("late.srt").write_text(to_subtitles([Event(*cue) for cue in cues], "srt"))
    video = write_late_video(name)
    dataset = read_dataset("subtitles", ".")
    assert dataset.dropped == {"spans that end before the first frame": 1}
    black, white = dataset.clips
    assert (black.id, white.id) == ("late@1-3.9", "late@4.1-6")
    assert (*black.span, *white.span) == pytest.approx((0, 1.9, 2.1, 4), abs=0.03)
    assert read_frames(video, 99, start=black.start, end=black.end).pixels.max() < 20
    assert read_frames(video, 99, start=white.start, end=white.end).pixels.min() > 230


@pytest.mark.parametrize("name", ["late.mkv", "late.ts"])  # MPEG-TS itself starts at 1.4 seconds
def test_subtitles_and_chapters_are_written_on_the_players_clock(name, capsys):
    video = write_late_video(name)
    spans = {"black": (0, 2), "white": (2, 4)}
    stretches = [Outcome(0, [{"caption": text}], span=span) for text, span in spans.items()]
    outcome = Outcome(0, [], stretches=tuple(stretches))
    for form in ("srt", "vtt", "ffmetadata", "chapters"):
        Path(f"a.{form}").write_text(subtitles_of(video, outcome, form, merges=True))
    Printer([video], 1, as_json=True).add(outcome)
    chapters = ffprobe("chapters", "a.ffmetadata")
    for times in (
        [cue["pts_time"] for cue in ffprobe("packets", "a.srt")],
        [cue["pts_time"] for cue in ffprobe("packets", "a.vtt")],
        [chapter["start_time"] for chapter in chapters],
        [float(chapter["end_time"]) - 2 for chapter in chapters],
    ):
        assert list(map(float, times)) == pytest.approx([2, 4], abs=0.03)
    assert Path("a.chapters").read_text() == "00:00:00 black\n00:00:04 white\n"
    assert [cue["start"] for cue in json.loads(capsys.readouterr().out)] == [0, 2]


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_awkward_cues_are_read_as_they_were_written(kind):
    Path(f"a.{kind}").write_text(to_subtitles(cues_of([*AWKWARD, "a\0b\n\nc"]), kind))
    clips = read_dataset("subtitles", ".").clips
    assert [clip.captions[0] for clip in clips] == [*AWKWARD, "a b c"]
    assert len(ffprobe("packets", f"a.{kind}")) == len(clips)


def test_only_webvtt_has_comments_and_only_after_an_empty_line():
    cues = (
        "00:01.000 --> 00:02.000\nNOTE a\nNOTE b\n\nNOTE c\n\n00:03.000 --> 00:04.000\n\nNOTE d\n"
    )
    Path("a.vtt").write_text(f"WEBVTT\n\n{cues}")
    Path("b.srt").write_text(cues)
    assert [clip.captions[0] for clip in read_dataset("subtitles", ".").clips] == [
        "NOTE a NOTE b",
        "NOTE a NOTE b NOTE c",
        "NOTE d",
    ]


def test_no_title_swallows_or_adds_a_chapter():
    Path("a.txt").write_text(to_ffmetadata(cues_of([*AWKWARD, "a\0[CHAPTER]\nb"])))
    titles = [chapter["tags"]["title"].rstrip() for chapter in ffprobe("chapters", "a.txt")]
    assert titles == [*AWKWARD, "a [CHAPTER] b"]
