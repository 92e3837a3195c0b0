"""Subtitles as YouTube, streams and editors write them."""

from pathlib import Path

import pytest

from support.videos import ffmpeg
from vidcap import VidcapError, read_dataset
from vidcap.reading import folders
from vidcap.reading.matching import find_videos

ONE_CUE = "1\n00:00:01,000 --> 00:00:03,000\n{}\n"
ROLLING = """WEBVTT
Kind: captions

00:00:00.200 --> 00:00:02.390 align:start position:0%
\x20
first<00:00:00.600><c> we</c><00:00:01.000><c> peel</c>

00:00:02.390 --> 00:00:02.400 align:start position:0%
first we peel
\x20

00:00:02.400 --> 00:00:04.790 align:start position:0%
first we peel
again

00:00:04.790 --> 00:00:04.800 align:start position:0%
again
\x20

00:00:04.800 --> 00:00:07.000 align:start position:0%
again
again
"""
ASS = r"""[Script Info]
ScriptType: v4.00+

[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:00:04.00,0:00:05.50,Sign,,0,0,0,,{\p1}m 0 0 l 9 9{\p0}an\hexit
Dialogue: 0,0:00:01.00,0:00:03.00,Default,Ann,0,0,0,,{\an8\i1}a cat sits,\Npur{\k20}ring{check this}
Dialogue: 1,0:00:01.00,0:00:03.00,Glow,Ann,0,0,0,,{\blur3}a cat sits,\Npurring
Comment: 0,0:00:06.00,0:00:07.00,Default,,0,0,0,,timed by Bo
Dialogue: 0,0:00:08.00,0:00:09.00,Sign,,0,0,0,,{\p1}m 0 0 l 9 9
"""


@pytest.fixture(autouse=True)
def videos_are_not_opened(monkeypatch):
    monkeypatch.setattr(folders, "playbacks", lambda files: {})


def write(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def cues(name, text=None):
    if text is not None:
        write(name, text)
    dataset = read_dataset("subtitles", ".", annotations=name)
    assert not dataset.dropped
    return [(clip.start, clip.end, *clip.captions) for clip in dataset.clips]


def videos():
    clips = read_dataset("subtitles", ".").clips
    files = find_videos(clips, Path())
    return {clip.captions[0]: clip.id in files and str(files[clip.id]) for clip in clips}


def test_each_line_of_rolling_cues_is_read_once(needs_ffmpeg):
    right = [(0.2, 2.4, "first we peel"), (2.4, 4.8, "again"), (4.8, 7, "again")]
    assert cues("a.vtt", ROLLING) == cues("b.vtt", ROLLING.replace("\n \n", "\n\n")) == right
    ffmpeg("-i a.vtt a.srt")
    assert cues("a.srt") == right


def test_broadcast_captions_roll_too_and_a_thing_said_twice_does_not():
    def srt(*texts):
        return "".join(f"0:0{n},000 --> 0:0{n + 1},000\n{t}\n\n" for n, t in enumerate(texts))

    rolled = cues("a.srt", srt("one", "one\ntwo", "one\ntwo\nthree", "two\nthree\nfour"))
    assert rolled == [(0, 1, "one"), (1, 2, "two"), (2, 3, "three"), (3, 4, "four")]
    mostly_still = cues("a.srt", srt("a", "b", "c", "d", "e", "e\nf", "f\ng"))
    assert [text for _, _, text in mostly_still] == list("abcdefg")
    assert cues("a.srt", srt("No.", "No.")) == [(0, 1, "No."), (1, 2, "No.")]


@pytest.mark.parametrize("suffix", ["srt", "vtt"])
@pytest.mark.parametrize(
    ("text", "plain"),
    [
        (r"a dog\Nruns<br>to<BR />the\hgate", "a dog runs to the gate"),
        ("<ruby>犬<rt>いぬ</rt></ruby>が<ruby>走<rp>(</rp><rt.a>はし</ruby>る", "犬が走る"),
        ('{laughs} <font color="red">a <b and c</font> <unclear>', "{laughs} a <b and c <unclear>"),
        ("in the year\n1984", "in the year 1984"),
    ],
)
def test_markup_goes_and_words_stay(suffix, text, plain):
    assert cues(f"a.{suffix}", ONE_CUE.format(text)) == [(1, 3, plain)]


@pytest.mark.parametrize("between", ["\n\n", "\n", "\n\n\ufeff"])
def test_a_streams_segments_are_joined_on_the_first_ones_clock(between):
    def segment(ticks, *blocks):
        return "\n\n".join([f"WEBVTT\nX-TIMESTAMP-MAP=MPEGTS:{ticks},LOCAL:00:00:00.000", *blocks])

    dog, cat = "00:01.000 --> 00:03.000\na dog", "00:03.000 --> 00:05.000\na cat"
    segments = [segment(900_000, dog), segment(900_000, dog, cat), segment(1_800_000, dog)]
    right = [(1, 3, "a dog"), (3, 5, "a cat"), (11, 13, "a dog")]
    assert cues("a.vtt", between.join(segments)) == right


def test_ass_without_its_tags_layers_comments_and_drawings():
    ssa = ASS.replace("Layer", "Marked").replace("Dialogue: ", "Dialogue: Marked=")
    right = [(1, 3, "a cat sits, purring"), (4, 5.5, "an exit")]
    assert cues("a.ass", ASS) == cues("a.SSA", ssa) == right


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.ass", ASS.replace("Name, MarginL, ", ""), "ten usual fields"),
        ("a.ass", ASS.replace("0:00:04.00", "soon"), "'soon'"),
        ("a.srt", ONE_CUE.replace("00:03", "00:73"), "'00:00:73,000' is not a time"),
        ("a.srt", ONE_CUE.replace("-->", "->"), "line 2, a line of times, lacks its -->"),
        ("a.srt", "a dog", "no line of times"),
    ],
)
def test_what_cannot_be_read_names_its_file_and_cause(name, text, message):
    with pytest.raises(VidcapError, match=f"{name}: .*{message}"):
        cues(name, text)


@pytest.mark.parametrize(
    "ending",
    [
        "en.sdh.srt",
        "en-US.vtt",
        "en-orig.vtt",
        "es-419.vtt",
        "default.eng.forced.srt",
        "mp4.en.srt",
    ],
)
def test_a_language_and_flags_are_no_part_of_the_name(ending):
    write(f"a.talk.{ending}", ONE_CUE.format("a dog"))
    assert read_dataset("subtitles", ".").clips[0].id == "a.talk@1-3"
    write("a.talk.mp4")
    assert read_dataset("subtitles", ".").clips[0].id == "a.talk@1-3"
    assert videos() == {"a dog": "a.talk.mp4"}


@pytest.mark.parametrize(
    "right",
    [
        {"subtitles/talk.English.sdh.srt": "videos/2024/talk.mp4"},
        {"Subs/en/talk.srt": "talk.mp4"},
        {"subs/s1/ep.srt": "videos/s1/ep.mp4", "subs/s2/ep.srt": "videos/s2/ep.mp4"},
        {"s1/subs/ep.srt": "s1/videos/ep.mp4", "s2/subs/ep.srt": "s2/ep.mp4"},
        {"subs/s1/ep.srt": False, "subs/s2/ep.srt": "videos/s2/ep.mp4"},
        {"s1/ep.srt": False, "s2/ep.srt": "s2/ep.mp4"},
    ],
)
def test_subtitles_in_a_folder_of_their_own(right):
    for subtitles, video in right.items():
        write(subtitles, ONE_CUE.format(subtitles))
        write(video or "other/film.mp4")
    assert videos() == right


def test_what_is_not_read_is_named(capsys):
    for name, text in {
        "a.srt": ONE_CUE.format("a dog"),
        "a.ass": ASS,
        "b.sbv": "",
        "c.srt": "",
    }.items():
        write(name, text)
    dataset = read_dataset("subtitles", ".")
    assert [clip.captions for clip in dataset.clips] == [("a dog",)]
    assert dataset.dropped == {"empty subtitle files, with no cues": 1}
    said = capsys.readouterr().err
    assert "a.ass is not read" in said and "not read: b.sbv" in said
