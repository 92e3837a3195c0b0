"""A file with one reading is read. One with two stops, and names the setting that chooses."""

import json
import re
import tarfile
from datetime import time, timedelta
from pathlib import Path

import openpyxl
import pandas
import pytest
from ruamel.yaml import YAML

from vidcap import VidcapError, read_dataset
from vidcap.reading.matching import find_videos

TWO_EVENTS = {"a@1-4": ("a dog runs",), "a@10-14": ("a cat sits",)}


def read(content=None, name="t.csv", **settings):
    if content is not None:
        Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return {clip.id: clip.captions for clip in read_dataset("table", ".", **settings).clips}


def readings_offered(content, name="t.csv"):
    """What each setting in the message gives, when it is pasted into params.yaml."""
    with pytest.raises(VidcapError, match="Choose a reading") as error:
        read(content, name)
    offered = re.findall(r"use dataset\.(.*)", str(error.value))
    return [list(read(**YAML(typ="safe").load(setting))) for setting in offered]


@pytest.mark.parametrize(
    ("notations", "cells"),
    [
        (["ss.msec"], ["1.5", "14.25"]),
        (["s.ms"], ["1.500", "14.250"]),
        (["msec"], ["1500", "14250"]),
        (["hh:mm:ss.ms"], ["00:00:01.500", "00:00:14.250"]),
        (
            ["hh:mm:ss.ms", "ss.msec", "msec"],
            ["00:00:01.500", "1.5", "1500", "00:00:14.250", "14.25", "14250"],
        ),
    ],
)
def test_elans_export(notations, cells):
    headers = [f"{side} Time - {notation}" for side in ("Begin", "End") for notation in notations]
    text = "\t".join([*headers, "description", "File\n" + cells[0], *cells[1:], "a dog", "a.mp4"])
    assert read(text, "t.tsv") == {"a@1.5-14.25": ("a dog",)}
    chosen = {"start": headers[0], "end": headers[len(notations)]}
    assert read(columns=chosen) == {"a@1.5-14.25": ("a dog",)}


@pytest.mark.parametrize(
    ("header", "cells", "settings"),
    [
        ("start;end", "1000;4000", {"time_unit": "ms"}),
        ("start_ms;end_ms", "1;4", {"time_unit": "s"}),
        ("start_frame;end_frame", "5;20", {"time_unit": "frames", "frame_rate": 5}),
        ("START_REALIGNED;END_REALIGNED", "1;4", {"time_unit": "s"}),
        ("from;to", "1;4", {"columns": {"start": "from", "end": "to"}}),
        ("from;duration", "1;3", {"columns": {"start": "from"}}),
        ("start;to", "1;4", {"columns": {"end": "to"}}),
        ("when;start;end", "[1, 4];7;8", {"columns": {"span": "when"}}),
    ],
)
def test_the_users_setting_wins(header, cells, settings):
    assert read(f"video;{header};caption\na;{cells};a dog\n", **settings) == {"a@1-4": ("a dog",)}


@pytest.mark.parametrize(
    "times",
    [
        {"timestamp": [1.0, 3.0], "video_start": 10.0, "video_end": 20.0},
        {"start": 1, "end": 3, "clip_start": 10, "clip_end": 20},
        {"start": 1, "end": 3, "meta": {"start": 10, "end": 20}},
        {"segment": [1, 3], "start_ms": 10000, "end_ms": 20000},
        {"action_start": 1, "action_end": 3, "video_start": 10, "video_end": 20},
        {"from": 1, "to": 3, "video_start": 10, "video_end": 20},
        {"clip_range": "1-3", "start": 10, "end": 20},
        {"start_aligned": 1.0, "end_aligned": "0:03", "start_cut": 10, "end_cut": "0:20"},
    ],
)
def test_two_sets_of_times_are_both_offered(times):
    rows = [{"video": "a", "sentence": "a dog", **times}]
    assert sorted(readings_offered(rows, "t.json")) == [["a@1-3"], ["a@10-20"]]


def test_two_columns_of_files_are_both_offered():
    text = "video_id,path,clip_path,caption\n7,a.mp4,b.mp4,a dog"
    assert readings_offered(text) == [["a"], ["b"]]


@pytest.mark.parametrize("form", ["t.jsonl", "t.csv", "t.parquet"])
def test_times_in_a_nested_record(form):
    rows = [
        {"video": "a.mp4", "caption": "a dog runs", "meta": {"start": 1.0, "end": 4.0, "at": 2}},
        {"video": "a.mp4", "caption": "a cat sits", "meta": {"start": 10.0, "end": 14.0, "at": 11}},
    ]
    frame = pandas.DataFrame(rows)
    if form == "t.parquet":
        frame.to_parquet(form)
    else:
        read(frame.to_csv() if form == "t.csv" else "\n".join(map(json.dumps, rows)), form)
    assert read() == TWO_EVENTS
    assert list(read(columns={"start": "meta.at", "end": "meta.end"})) == ["a@2-4", "a@11-14"]


def test_nested_videos_and_captions_can_be_named():
    rows = [{"data": {"url": "a.mp4"}, "sentences": [{"raw": "a dog"}, {"raw": "a cat"}]}]
    with pytest.raises(VidcapError, match=r"is an object.*HEADER\.KEY"):
        read(rows, "t.json", columns={"video": "data.url"})
    chosen = {"video": "data.url", "caption": "sentences.raw"}
    assert read(columns=chosen) == {"a": ("a dog", "a cat")}


def test_an_object_in_a_cell_gives_its_captions_and_never_its_braces():
    text = 'id,video,caption\n1,a,a dog\n2,b,"{""text"":[""a cat sits"",""a cat rests""]}"'
    assert read(text) == {"a": ("a dog",), "b": ("a cat sits", "a cat rests")}
    with pytest.raises(VidcapError, match="row 2: the caption is an object"):
        read("video,caption\na,{'choices': 'dog'}")


@pytest.mark.parametrize(
    "text",
    [
        "video_id;caption;start;end\na;['a dog runs', 'a cat sits'];[1.0, 10.0];[4.0, 14.0]",
        "video_id;caption;start;duration\na;['a dog runs' 'a cat sits'];[ 1. 10.];[3 4]",
        "videoID;timestamp;caption\n"
        "a;[['0:00:01.000', '0:00:04.000'], ['0:00:10', '0:00:14']];['a dog runs', 'a cat sits']",
        "a 1.0 4.0##a dog runs\n\na 10 14##a cat sits\n",
        "video,start,end,caption\na,1,4,a dog runs\na,10,14,a cat sits\nTotal,11,18,",
    ],
)
def test_todays_layouts_of_timed_captions(text):
    assert read(text, "captions.txt") == TWO_EVENTS


def test_lists_side_by_side_must_be_as_long():
    with pytest.raises(VidcapError, match="a start and an end for each of its 2 captions"):
        read("video;caption;start;end\na;['a dog runs', 'a cat sits'];[1];[4]")


def test_a_count_of_frames_is_no_time():
    header = "video,caption,frame,fps,seconds\n"
    assert read(f"{header}a.mp4,a dog,150,5,30.0") == {"a": ("a dog",)}
    with pytest.raises(VidcapError, match="cannot read a span from 'frame'"):
        read(f"{header}a.mp4,a dog,45,5,30.0")


@pytest.mark.parametrize(
    ("cells", "number_format", "id"),
    [
        ((time(0, 5), time(1, 12)), "h:mm", "a@5-72"),
        ((timedelta(minutes=5), timedelta(hours=25)), "[h]:mm", "a@5-1500"),
        ((time(0, 0, 5), time(0, 1, 12)), "h:mm:ss", "a@5-72"),
        ((time(0, 0, 5), time(0, 1, 12)), "mm:ss.0", "a@5-72"),
    ],
)
def test_excels_times_are_read_as_they_show(cells, number_format, id):
    book = openpyxl.Workbook()
    book.active.append(["video", "start", "end", "caption"])
    book.active.append(["a.mp4", *cells, "a dog"])
    book.active["B2"].number_format = book.active["C2"].number_format = number_format
    book.save("t.xlsx")
    assert list(read()) == [id]


def test_the_numbers_of_a_transcripts_segments_are_no_videos():
    segments = [{"id": n, "start": n, "end": n + 1, "text": " A dog."} for n in range(2)]
    with pytest.raises(VidcapError, match="no column names a video"):
        read({"text": " A dog. A dog.", "segments": segments, "language": "en"}, "a.json")
    assert list(read(columns={"video": "id"})) == ["0@0-1", "1@1-2"]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("What runs?\nA. A cat\nB. A dog", "B. A dog"),
        ("What runs? (A) a cat (B) a dog", "a dog"),
        ("Which option?", "(C)"),
        ("Does it run?", "Yes."),
    ],
)
def test_the_answer_to_a_closed_question_is_no_caption(question, answer):
    turns = [{"from": "human", "value": question}, {"from": "gpt", "value": answer}]
    with pytest.raises(VidcapError, match="multiple-choice"):
        read([{"video": "a.mp4", "conversations": turns}], "t.json")


def test_parts_under_unknown_keys_are_not_joined():
    rows = [{"video": id, "caption": "a dog"} for id in "abcd"]
    with pytest.raises(VidcapError, match=r"several tables \(train, eval\)"):
        read({"train": rows[:2], "eval": rows[2:]}, "t.json")


def test_a_path_from_another_machine_finds_the_file_that_it_ends_with():
    for name in ("clips/a.mp4", "clips/b.mp4", "clips/c.mp4"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).touch()
    rows = ["D:\\data\\clips\\a.mp4", "/mnt/clips/b.mp4", "D:\\other\\c.mp4"]
    read("video,caption\n" + "".join(f"{row},a dog\n" for row in rows))
    files = find_videos(read_dataset("table", ".").clips, Path())
    assert [*map(str, files.values())] == ["clips/a.mp4", "clips/b.mp4"]


def test_videos_inside_a_table_or_an_archive_are_named():
    tarfile.open("00000.tar", "w").close()
    with pytest.raises(VidcapError, match=r"WebDataset.*tar -xf"):
        read()
    rows = [{"video": {"bytes": b"\0", "path": "a.mp4"}, "caption": "a dog"}]
    pandas.DataFrame(rows).to_parquet("t.parquet")
    with pytest.raises(VidcapError, match="embedded in the table"):
        read()


EVENTS = [
    {"start": 1.0, "end": 4.0, "text": "a dog runs"},
    {"start": 10.0, "end": 14.0, "text": "a cat sits"},
]
TIMES = [{"start": event["start"], "end": event["end"]} for event in EVENTS]
TEXTS = [event["text"] for event in EVENTS]


@pytest.mark.parametrize(
    "rows",
    [
        [{"video": "a", "caption": event} for event in EVENTS],
        [{"video": "a", "caption": t, "clip": at} for t, at in zip(TEXTS, TIMES, strict=True)],
        [{"video": "a", "caption": TEXTS, "label": TIMES}],
        [{"video": "a", **event, "words": TIMES} for event in EVENTS],
        [{"vid": "a", "id": f"s{n}", **event} for n, event in enumerate(EVENTS)],
    ],
)
def test_times_are_found_wherever_they_are_nested(rows):
    assert read(rows, "t.json") == TWO_EVENTS


def test_a_videos_own_caption_never_takes_the_times_of_its_parts():
    whole = {"video": "a", "description": "a long film"}
    assert read([whole | {"actions": TIMES}], "t.json") == {"a": ("a long film",)}
    for events in (EVENTS[:1], EVENTS):
        with pytest.raises(VidcapError, match=r"nested records.*HEADER\.KEY"):
            read([whole | {"events": events}], "t.json")
    assert read(columns={"caption": "events.text"}) == TWO_EVENTS
    assert read(spans=False) == {"a": ("a long film",)}


def test_a_setting_reaches_through_lists_as_in_label_studios_export():
    result = [{"value": {"text": TEXTS}, "type": "textarea"}]
    rows = [{"id": 1, "data": {"video": "a.mp4"}, "annotations": [{"result": result}]}]
    columns = {"video": "data.video", "caption": "annotations.result.value.text"}
    assert read(rows, "t.json", columns=columns) == {"a": tuple(TEXTS)}


@pytest.mark.parametrize(
    "transcript",
    [
        {"text": "a dog runs a cat sits", "chunks": EVENTS},
        {"segments": EVENTS, "language": "en"},
        {"result": {"language": "en"}, "transcription": EVENTS},
    ],
)
def test_the_keys_of_a_transcript_are_no_videos(transcript):
    with pytest.raises(VidcapError, match="no column names a video"):
        read(transcript, "t.json")


def test_the_keys_of_one_videos_record_are_no_videos():
    with pytest.raises(VidcapError, match="lacks a caption"):
        read({"a": {"duration": 30, "events": EVENTS}}, "t.json")
    assert read(columns={"caption": "events.text"}) == TWO_EVENTS


@pytest.mark.parametrize(
    "times",
    [
        "start (%);end (%)\na;a dog;2.5;8", "start_norm;end_norm\na;a dog;0.1;0.2",
        "start_time_cs;end_time_cs\na;a dog;100;400", "temporal_coordinates\na;a dog;[1, 4]",
    ],
)  # fmt: skip
def test_times_that_may_be_no_seconds_are_refused(times):
    with pytest.raises(VidcapError, match="cannot read a span"):
        read(f"video;caption;{times}")


def test_an_empty_cell_that_a_program_spelled_out_is_no_caption():
    assert read("video,caption\na,a dog\na,nan\na,#N/A") == {"a": ("a dog",)}


def test_a_table_of_multiple_choice_answers_is_refused():
    with pytest.raises(VidcapError, match="multiple-choice"):
        read("video,question,text\na,What runs?,Answer: B")
    assert read(columns={"caption": "text"}) == {"a": ("Answer: B",)}
