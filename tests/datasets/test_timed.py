"""Annotations with times."""

import json
from pathlib import Path

import pytest

from support.videos import write_video
from vidcap import VidcapError, read_dataset
from vidcap.reading.matching import find_videos


def table(text, name="captions.csv", **options):
    Path(name).write_text(text)
    return read_dataset("table", ".", **options)


def spans(dataset):
    return [(clip.video, clip.start, clip.end, *clip.captions) for clip in dataset.clips]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("start;end", "62.5;70"),
        ("Start time (seconds);End time (seconds)", "6.25E+01;70"),
        ("t_start;t_end", "62.5;70"),
        ("clip_start_secs;clip_end_secs", "62.5;70"),
        ("Start Time;End Time", "1:02.5;1:10"),
        ("start_timestamp;stop_timestamp", "00:01:02.50;00:01:10.00"),
        ("start;end", "00:01:02,500;00:01:10,000"),
        ("Start (s);Duration (s)", "62,5;7,5"),
        ("start_ms;end_ms", "62500;70000"),
        ("startTimeMs;durationMs", "62500;7500"),
        ("Start (msec);End (msec)", "1:02.5;1:10"),
        ("start;duration_ms", "62.5;7500"),
        ("start;end;start_frame;end_frame", "62.5;70;1875;2100"),
        ("start;end;start_ms;end_ms;start_min;end_min", "62.5;70;62500;70000;1;1.17"),
        ("START_REALIGNED;END_REALIGNED", "62.5;70"),
        ("video_start_sec;video_end_sec;video_start_frame;video_end_frame", "62.5;70;1875;2100"),
        ("start_aligned;end_aligned", "6.25E+01;70"),
        ("actionStartMs;actionEndMs", "62500;70000"),
        ("narration_start;narration_end", "1:02.5;1:10"),
        ("segment", "[62.5, 70]"),
        ("segment", "[62.5,70]"),
        ("segment", "[62.5 70. ]"),
        ("Span", "62,5-70"),
        ("segment_ms", "(62500, 70000)"),
        ("timestamp", "00:01:02,500 --> 00:01:10,000"),
        ("Time range", "1:02.5 \u2013 1:10"),
        ("start;duration", "0 days 00:01:02.500000;0:07.5"),
    ],
)
def test_times_as_people_write_them(header, cells):
    (clip,) = table(f"video;{header};caption\na.mp4;{cells};a dog\n").clips
    assert (clip.id, clip.start, clip.end) == ("a@62.5-70", 62.5, 70)


@pytest.mark.parametrize(
    "header",
    [
        "onset;offset",
        "video_start_sec;video_end_sec",
        "starting_time;ending_time",
        "beginning;ending",
    ],
)
def test_whole_numbers_are_seconds_under_headers_that_speak_of_time(header):
    assert spans(table(f"video;{header};caption\na;1;2;a dog\n")) == [("a", 1, 2, "a dog")]


def test_the_whole_table_shows_that_longer_headers_hold_seconds():
    header = "VIDEO_ID;VIDEO_NAME;START_REALIGNED;END_REALIGNED;SENTENCE"
    dataset = table(f"{header}\nx;x-5-rgb;1;3;Peel.\nx;x-5-rgb;4.5;6;Slice.\n")
    assert spans(dataset) == [("x-5-rgb", 1, 3, "Peel."), ("x-5-rgb", 4.5, 6, "Slice.")]


def test_rows_with_the_same_file_and_span_are_one_clip():
    rows = [
        {"video": "a", "start": 0.1, "duration": 0.2, "caption": "one"},
        {"video": "a.mp4", "start": "0:00.1", "end": 0.3, "caption": "two"},
        {"video": "a", "start": 5, "end": 5, "caption": "empty"},
        {"video": "a", "start": 6, "end": 5, "caption": "reversed"},
        {"video": "a", "start": None, "end": None, "duration": 9, "caption": "whole"},
    ]
    dataset = table(json.dumps(rows), "captions.json")
    assert spans(dataset) == [("a", 0.1, 0.3, "one", "two"), ("a", None, None, "whole")]
    assert dataset.dropped == {"empty spans": 1, "reversed spans": 1}
    path = write_video(Path("a.mp4"))
    assert find_videos(dataset.clips, Path()) == {"a@0.1-0.3": path, "a": path}


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ("1;", "needs a start, and an end"),
        (";2", "needs a start, and an end"),
        ("-1;2", "'-1' is not a time"),
        ("1:75;2:00", "'1:75' is not a time"),
        ("12:01:02 AM;2", "is not a time"),
        ("1,234;2000", "thousands or decimals"),
    ],
)
def test_times_that_cannot_be_read_name_their_row(cells, cause):
    text = f"video;start;end;caption\na;{cells};a dog\n"
    with pytest.raises(VidcapError, match=f"row 2: .*{cause}"):
        table(text)
    assert spans(table(text, spans=False)) == [("a", None, None, "a dog")]


@pytest.mark.parametrize("segment", [[1.5, 3], ["0:01.5", "0:03"], {"start": 1.5, "end": 3}])
def test_a_segment_in_json_is_a_span(segment):
    rows = [{"video": "a", "segment": segment, "caption": "a dog"}]
    assert spans(table(json.dumps(rows), "captions.json")) == [("a", 1.5, 3, "a dog")]


def test_milliseconds_with_a_point_for_thousands_are_refused():
    with pytest.raises(VidcapError, match=r"row 2: .*thousands or decimals"):
        table("video;start_ms;end_ms;caption\na;1.500;3.000;a dog\n")


def test_a_chosen_column_keeps_the_unit_of_its_header():
    text = "video,in_ms,out_ms,in_frame,out_frame,on,off,caption\na,1500,3000,45,90,1.5,3,a dog\n"
    for start, end in (("in_ms", "out_ms"), ("on", "off")):
        assert spans(table(text, columns={"start": start, "end": end})) == [("a", 1.5, 3, "a dog")]
    with pytest.raises(VidcapError, match=r"'in_frame'.*unit is in doubt.*dataset.time_unit"):
        table(text, columns={"start": "in_frame", "end": "out_frame"})


def test_all_spans_of_a_file_go_to_one_side():
    rows = "".join(f"v{n % 40},{n},{n + 1},a dog\n" for n in range(400))
    clips = table(f"video,start,end,caption\n{rows}").clips
    assert len({(clip.video, clip.split) for clip in clips}) == 40
    assert {clip.split for clip in clips} == {"train", "val", "test"}
    for split, listed in (("train", "v0\nv1.mp4"), ("val", "v2"), ("test", "v3@3-4")):
        Path(f"{split}.txt").write_text(listed)
    listed = read_dataset("table", ".")
    assert [len(listed.split(split)) for split in ("train", "val", "test")] == [20, 10, 1]


SRT = """1
00:00:01,000 --> 00:00:02,500
<i>A dog</i> runs
{\\an8}in 2 < 3 steps

2
00:00:03,000 --> 00:00:04,000
1984

3
00:00:05,000 --> 00:00:06,000

"""
VTT = """WEBVTT - a title

NOTE first

00:01.000 --> 00:02.500 align:left
<v Guide>A dog</v> runs
in 2 &lt; 3 <00:02.000>steps

NOTE a remark
over two lines

the year
00:03.000 --> 00:04.000
1984
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [("talk.srt", SRT), ("talk.en.SRT", "\ufeff" + SRT.replace("\n", "\r\n")), ("talk.vtt", VTT)],
)
def test_subtitles_beside_videos_are_a_data_set(name, text):
    video = write_video(Path("Test/talk.mp4"))
    Path("Test", name).write_bytes(text.encode())
    dataset = read_dataset("subtitles", ".")
    assert spans(dataset) == [
        ("Test/talk", 1, 2.5, "A dog runs in 2 < 3 steps"),
        ("Test/talk", 3, 4, "1984"),
    ]
    assert len(dataset.split("test")) == 2
    assert set(find_videos(dataset.clips, Path()).values()) == {video}


def test_subtitles_in_two_languages_need_a_choice():
    write_video(Path("talk.mp4"))
    Path("talk.en.srt").write_text(SRT)
    Path("talk.fr.srt").write_text(SRT.replace("A dog", "Un chien"))
    with pytest.raises(VidcapError, match=r"several subtitle files .* '\*\.en\.srt'"):
        read_dataset("subtitles", ".")
    assert "chien" in read_dataset("subtitles", ".", annotations="*.fr.srt").clips[0].captions[0]
    Path("talk.fr.srt").write_text(SRT.replace("03,000 -->", "03,000 ->"))
    with pytest.raises(VidcapError, match="lacks its -->"):
        read_dataset("subtitles", ".", annotations="*.fr.srt")


def test_a_films_srt_and_vtt_agree(real):
    srt, vtt = (
        read_dataset("subtitles", real / "timed/subtitles", annotations=f"lunchroom*.{suffix}")
        for suffix in ("srt", "vtt")
    )
    assert len(srt.clips) == 107 and spans(srt) == spans(vtt)


def test_activitynet(real):
    dataset = read_dataset("activitynet", real / "timed/activitynet")
    train, val, test = (len(dataset.split(split)) for split in ("train", "val", "test"))
    assert (train, val, test) == (33_726, 3_691, 17_031) and train + val == 37_417
    assert len({(c.video, c.split) for c in dataset.clips}) == len({c.video for c in dataset.clips})
    first_set = read_dataset("activitynet", real / "timed/activitynet", annotations="val_1.json")
    assert len(first_set.split("test")) == 17_505
    assert sum(dataset.dropped.values()) == 4
    assert all(clip.end > clip.start and clip.video.startswith("v_") for clip in dataset.clips)


def test_youcook2(real):
    dataset = read_dataset("youcook2", real / "timed/youcook2")
    captions = {s: sum(len(c.captions) for c in dataset.split(s)) for s in ("train", "val", "test")}
    assert (captions["train"] + captions["val"], captions["test"]) == (10_337, 3_492)
    assert len({(clip.video, clip.split) for clip in dataset.clips}) == 1_790


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        *(
            (header, "1;2")
            for header in (
                "start_frame;end_frame", "begin_frame;last_frame", "startFrame;numFrames",
                "startframe;endframe", "from;to", "In;Out", "t0;t1",
                "START_REALIGNED;END_REALIGNED", "start_year;end_year", "start_offset;end_offset",
                "start_us;end_us", "first_frame;frames", "timecode_in;timecode_out",
                "starting_frame;ending_frame", "video_start_frame;video_end_frame",
                "from_seconds;to_seconds", "from_s;to_s", "tmin;tmax", "min_time;max_time",
                "narration_start;narration_end", "start_min;end_min",
            )
        ),
        ("start;end;start_frame;end_frame", ";;1;2"),
        ("segment", "3"),
        ("segment", "1,5"),
        ("segment_frames", "[10, 50]"),
        ("segments", "[[0, 2], [2, 4]]"),
        ("timestamps", "[1, 5]"),
        ("Time", "1:02"),
        ("frame", "45"),
        ("frames", "[10, 20]"),
        ("clip_range", "10-20"),
        ("seconds", "10-20"),
        ("timing", "00:01-00:04"),
    ],
)  # fmt: skip
def test_times_that_are_not_read_stop_the_run(header, cells):
    text = f"video;{header};caption\na;{cells};a dog\n"
    with pytest.raises(VidcapError, match=r"row 2: .*cannot read a span.*dataset\.spans: false"):
        table(text)
    assert spans(table(text, spans=False)) == [("a", None, None, "a dog")]


@pytest.mark.parametrize(
    ("header", "cells", "cause"),
    [
        ("start_min;start_sec;end_min;end_sec", "1;2;1;8", "a part of a time"),
        ("start_hour;start_second;end_hour;end_second", "1;2;1;8", "a part of a time"),
        ("start_sec;start_ms;end_sec;end_ms", "1;500;2;250", "a part of a time"),
        ("start_ms;duration", "100;500", "names no unit"),
        ("start_ms;end_time", "100;500", "names no unit"),
    ],
)
def test_a_time_in_parts_or_in_a_doubtful_unit_stops_the_run(header, cells, cause):
    with pytest.raises(VidcapError, match=cause):
        table(f"video;{header};caption\na;{cells};a dog\n")


@pytest.mark.parametrize(
    ("header", "cell"),
    [
        *((header, "4") for header in (
            "f_stop", "stop_words", "num_segments", "end_user_id", "start_year", "utc_offset",
            "attention_span", "seconds", "max_frames",
        )),
        ("customer_segment", "B2B"),
        ("from", "user123"),
        *(("timestamp", date) for date in ("12/29/26 10:00", "29 Dec 2026", "20240102_101500")),
    ],
)  # fmt: skip
def test_a_column_that_only_sounds_like_times_leaves_a_file_whole(header, cell):
    assert spans(table(f"video;{header};caption\na;{cell};a dog\n")) == [("a", None, None, "a dog")]


def test_times_within_a_list_of_captions_are_read():
    rows = [{"video": "a", "captions": [{"caption": "a dog", "start": 1, "end": 2}]}]
    assert spans(table(json.dumps(rows), "captions.json")) == [("a", 1, 2, "a dog")]


def test_times_in_coco_annotations_stop_the_run():
    annotations = [{"video_id": "a", "caption": "a dog", "segment": [1, 2]}]
    Path("captions.json").write_text(json.dumps({"annotations": annotations}))
    with pytest.raises(VidcapError, match="use format: table"):
        read_dataset("coco", ".")
    assert spans(read_dataset("table", ".")) == [("a", 1, 2, "a dog")]
    assert spans(read_dataset("coco", ".", spans=False)) == [("a", None, None, "a dog")]


def test_other_numbers_and_dates_leave_a_file_whole():
    cells = {
        "duration": 9, "frames": 270, "gender": 1, "weekend": 0, "segment_id": 4, "from": "YouTube",
        "timestamp": "2024-03-01 10:00", "time": 1709287200, "WorkTimeInSeconds": 31, "end": None,
    }  # fmt: skip
    rows = [{"video": "a", "caption": "a dog", **cells}]
    assert spans(table(json.dumps(rows), "captions.json")) == [("a", None, None, "a dog")]


def test_a_subtitles_id_is_the_same_without_its_video():
    Path("talk.pt-BR.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nOlá\n")
    without = read_dataset("subtitles", ".").clips
    write_video(Path("talk.mp4"))
    assert without == read_dataset("subtitles", ".").clips and without[0].id == "talk@1-2"
