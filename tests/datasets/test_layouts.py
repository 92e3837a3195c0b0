"""Where data sets keep their splits, file names and captions."""

import json
from pathlib import Path

import pandas
import pytest

from vidcap import VidcapError, read_dataset
from vidcap.captioning.record_formats import Csv, JsonLines
from vidcap.datasets.dataset import hashed_split
from vidcap.reading.matching import find_videos
from vidcap.reading.predictions import read_predictions, read_references


def write(files, *videos):
    for name, content in (files | dict.fromkeys(videos, "")).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content if isinstance(content, str) else json.dumps(content))


def by_file(field="captions", root=".", **options):
    """A field of each clip, by the file that is found for it."""
    clips = read_dataset("table", root, **options).clips
    files = find_videos(clips, Path(root, options.get("videos", ".")))
    return {str(files.get(clip.id, clip.id)): getattr(clip, field) for clip in clips}


SPLIT_FOLDERS = [
    ("train", "validation", "test"),
    ("data/Training", "data/valid", "data/testing"),
    ("msvd_train", "msvd-dev", "test2017"),
]


@pytest.mark.parametrize("folders", SPLIT_FOLDERS)
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("file_name", "{folder}/{id}.mp4"),
        ("video_id,path", "{id},{folder}/{id}.mp4"),
        ("id", "{id}"),
    ],
)
def test_a_videos_folder_is_its_split(folders, header, row):
    places = [{"folder": folder, "id": id} for folder, id in zip(folders, "abc", strict=True)]
    videos = ["{folder}/{id}.mp4".format(**place) for place in places]
    rows = "".join(f"{row.format(**place)},a dog\n" for place in places)
    write({"metadata.csv": f"{header},text\n{rows}"})
    if header != "id":  # the table alone says it
        assert [*by_file("split").values()] == ["train", "val", "test"]
    write({}, *videos)
    assert by_file("split") == dict(zip(videos, ("train", "val", "test"), strict=True))


@pytest.mark.parametrize("folders", [*SPLIT_FOLDERS, ("train/part1", "val", "x/y/test")])
@pytest.mark.parametrize("names", ["aaa", "abc"])
def test_a_table_in_each_folder_names_that_folders_videos(folders, names):
    videos = [f"{folder}/{name}.mp4" for folder, name in zip(folders, names, strict=True)]
    for folder, name in zip(folders, names, strict=True):
        write({f"{folder}/metadata.jsonl": {"file_name": f"{name}.mp4", "text": folder}}, *videos)
    assert by_file("split") == dict(zip(videos, ("train", "val", "test"), strict=True))
    assert by_file() == {video: (folder,) for video, folder in zip(videos, folders, strict=True)}


def test_tables_in_split_folders_may_share_a_folder_of_videos():
    tables = {"train/captions.csv": "video,caption\na,a dog", "test/captions.csv": "video\nb"}
    write(tables, "videos/a.mp4", "videos/b.mp4")
    assert by_file("split") == {"videos/a.mp4": "train", "videos/b.mp4": "test"}


def test_a_folder_that_may_be_either_split_stops_the_run():
    write({"t.csv": "video,caption\ntrain/a,a dog\neval/b,a cat"})
    with pytest.raises(VidcapError, match="'eval/b' has no split, though others lie in folders"):
        by_file()


@pytest.mark.parametrize("ids", [("/home/dev/a", "/home/dev/b"), ("dog_training/a", "cooking/b")])
def test_other_folders_are_no_split(ids):
    write({"t.csv": "video,caption\n" + "".join(f"{id},a dog\n" for id in ids)})
    assert by_file("split") == {id: hashed_split(id) for id in ids}


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("video_id,path", "x,clips/x_0.mp4", "x,clips/x_1.mp4"),
        ("video,Clip Path", "x.mp4,clips/x_0.mp4", "x.mp4,clips/x_1.mp4"),
        ("video_id,clip_id", "x,x_0", "x,x_1"),
        ("video_id,filename", "17,x_0.mp4", "18,x_1.mp4"),
        ("video_id,video_path,clip_path", "x,x.mp4,clips/x_0.mp4", "x,x.mp4,clips/x_1.mp4"),
        ("video_id,video_name,path", "x_0,Dogs,x_0.npy", "x_1,Cats,x_1.npy"),
        ("video,path", "x_0.mp4,x.mp4", "x_1.mp4,y.mp4"),
    ],
)
def test_the_column_that_names_each_clips_file_is_read(header, first, second):
    table = f"{header},text\n{first},a dog\n{second},a cat\n"
    write({"t.csv": table}, "x.mp4", "clips/x_0.mp4", "clips/x_1.mp4")
    assert by_file() == {"clips/x_0.mp4": ("a dog",), "clips/x_1.mp4": ("a cat",)}


def test_the_clips_of_one_source_share_a_split():
    rows = "".join(f"s{n % 30},s{n % 30}_{n}.mp4,a dog\n" for n in range(90))
    write({"t.csv": f"video_id,path,text\n{rows}"})
    assert all(split == hashed_split(id.split("_")[0]) for id, split in by_file("split").items())
    write({"train.txt": "s0", "test.txt": "s1_1.mp4"})
    assert by_file("split") == {"s0_0": "train", "s0_30": "train", "s0_60": "train", "s1_1": "test"}
    assert [*by_file("split", columns={"video": "video_id"})] == ["s0"]


def test_a_file_for_each_span_has_two_readings():
    write({"t.csv": "video_id,path,start,end,text\nx,x_0.mp4,0,2,a dog\nx,x_1.mp4,2,4,a cat"})
    with pytest.raises(VidcapError, match=r"span of x, use .*\n.*all of x_0, use dataset.spans"):
        by_file()
    assert [*by_file(columns={"video": "video_id"})] == ["x@0-2", "x@2-4"]
    assert [*by_file(spans=False)] == ["x_0", "x_1"]
    write({"t.csv": "video_id,path,start,end,text\nx_0,x.mp4,0,2,a dog\nx_1,x.mp4,2,4,a cat"})
    assert [*by_file()] == ["x@0-2", "x@2-4"]


def test_a_text_file_beside_each_video():
    texts = {"a.txt": "a dog\n\nit runs\n", "2024/b.mp4.txt": "a cat", "gone.txt": "a cow"}
    others = {"README.txt": "About", "a.info.json": {"title": "Dog"}}
    write(texts | others, "a.mp4", "2024/b.mp4", "failed.mp4")
    right = {"a.mp4": ("a dog", "it runs"), "2024/b.mp4": ("a cat",), "gone": ("a cow",)}
    assert by_file() == right
    assert read_dataset("table", ".").dropped == {"videos with no file of captions": 1}
    for table in ("a.csv", "a.txt"):
        write({table: "video,caption\na,a table"})
        assert by_file(annotations=table if table == "a.txt" else ()) == {"a.mp4": ("a table",)}
    write(texts)
    assert by_file(annotations="*.txt") == right
    write({"a.txt": "0.0\t2.5\ta dog"})
    with pytest.raises(VidcapError, match=r"a\.txt holds times"):
        by_file(annotations="*.txt")


def test_text_files_in_folders_of_their_own():
    texts = {f"{split}/captions/1.txt": split for split in ("train", "test")}
    write(texts, "train/videos/1.mp4", "test/videos/1.mp4")
    assert by_file("split") == {"train/videos/1.mp4": "train", "test/videos/1.mp4": "test"}
    assert by_file()["test/videos/1.mp4"] == ("test",)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize(("folder", "prefix"), [("clips", ""), ("out", "../clips/")])
def test_what_vidcap_caption_writes_is_a_data_set(suffix, folder, prefix):
    form = Csv(["file_name", "caption", "error"]) if suffix == "csv" else JsonLines()
    records = [
        {"file_name": f"{prefix}broken.mp4", "error": "the file is empty"},
        {"file_name": f"{prefix}-a.mp4", "caption": "- a dog, running"},
    ]
    text = (form.header + b"".join(form.record(record).content for record in records)).decode()
    write({f"{folder}/metadata.{suffix}": text}, "clips/-a.mp4", "clips/broken.mp4")
    assert by_file() == {"clips/-a.mp4": ("- a dog, running",)}
    assert read_dataset("table", ".").dropped["clips with no caption"] == 1


ASKED = "<video>\nWhat happens?"
SHOWN = [{"type": "video", "video": "file://a.mp4"}, {"type": "text", "text": ASKED}]


def turns(speaker, said, **speeches):
    return [{speaker: name, said: speech} for name, speech in speeches.items()]


@pytest.mark.parametrize(
    "record",
    [
        {
            "id": 7,
            "video": "a.mp4",
            "conversations": turns("from", "value", human=ASKED, gpt="a dog"),
        },
        {
            "videos": ["a.mp4"],
            "messages": turns("role", "content", system="Be brief", user=ASKED, assistant="a dog"),
        },
        {"messages": turns("role", "content", user=SHOWN, assistant=[{"text": "a dog"}])},
    ],
)
@pytest.mark.parametrize("form", ["json", "jsonl", "csv", "parquet"])
def test_the_assistants_answer_is_the_caption(record, form):
    frame = pandas.DataFrame([record])
    if form == "parquet":
        frame.to_parquet("train.parquet")
    else:
        write({f"train.{form}": {"json": [record], "jsonl": record, "csv": frame.to_csv()}[form]})
    write({}, "a.mp4")
    assert by_file() == {"a.mp4": ("a dog",)}


def test_what_a_conversation_holds_besides(capsys):
    first, later = (turns("from", "value", human=ASKED, gpt=text) for text in ("a dog", "Yes."))
    picture = {"id": "b", "image": "b.jpg", "conversations": first}
    video = {"video": "a", "start": 1, "end": 2, "conversations": first + later}
    write({"t.json": [video, picture]})
    assert by_file() == {"a@1-2": ("a dog",)}
    assert "1 later ones are not read" in capsys.readouterr().err
    assert read_dataset("table", ".").dropped == {"rows with no video": 1}
    for change, message in (
        ({"video": ["a", "b"]}, "2 videos"),
        ({"conversations": ["a"]}, "turns"),
    ):
        write({"t.json": [video | change]})
        with pytest.raises(VidcapError, match=f"record 1: .*{message}"):
            by_file()


def test_columns_are_read_or_refused_in_every_format():
    record = {"videoID": "a", "enCap": ["a dog runs"], "chCap": ["狗在跑"]}
    write({"vatex_training.json": [record], "vatex_test.json": [{"videoID": "b"}]})
    clips = read_dataset("vatex", ".", columns={"caption": "chCap"}).clips
    assert {clip.id: clip.captions for clip in clips} == {"a": ("狗在跑",), "b": ()}
    for format, columns, message in (
        ("vatex", {"caption": "zhCap"}, "lacks a caption \\(zhCap"),
        ("vatex", {"split": "set"}, "names 'set', which it lacks"),
        ("coco", {"caption": "chCap"}, "is for format: table or vatex"),
    ):
        with pytest.raises(VidcapError, match=message):
            read_dataset(format, ".", columns=columns)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.csv", "", r"t\.csv is empty"),
        ("t.csv", "video,caption\n,\n", r"t\.csv: empty, with no rows"),
        ("t.json", "[]", r"t\.json: empty, with no rows"),
        ("t.jsonl", "\n", r"t\.jsonl: empty, with no rows"),
        ("t.srt", "", r"t\.srt: empty, with no cues"),
        ("t.vtt", "WEBVTT\n\nNOTE no more", r"t\.vtt: empty, with no cues"),
        ("t.csv", "video,caption\na,", "every clip was dropped.*1 clips with no caption"),
        ("t.csv", "video,caption," + "x," * 50_000, "row 1: .*header.*limit is 100,000"),
        ("t.csv", "x," * 50_000 + "video,caption", "row 1: .*header.*limit is 100,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_gives_no_clips_names_the_cause(name, text, message):
    write({name: text})
    with pytest.raises(VidcapError, match=message):
        read_dataset("subtitles" if name in ("t.srt", "t.vtt") else "table", ".")


@pytest.mark.parametrize(
    "captions",
    [["小狗奔跑", "狗在跑"], ["狗叫。", "狗跑。"], ["สุนัขวิ่ง", "สุนัขเห่า"]],
)
def test_short_captions_without_spaces_stay_apart(captions):
    write({"t.json": {"a": captions}})
    assert [*by_file()["a"]] == read_references(Path("t.json"))["a"] == captions


@pytest.mark.parametrize("words", [["犬が走る", "犬だ"], ["running", "jogging"], ["un", "chien"]])
def test_a_list_of_words_is_captions_or_tokens_as_the_user_says(words):
    write({"t.json": {"a": words}})
    with pytest.raises(VidcapError, match=r"dataset.lists: captions\n.*dataset.lists: tokens"):
        by_file()
    with pytest.raises(VidcapError, match=r"--set references\.lists=captions"):
        read_references({"a": words})
    assert by_file(lists="captions") == {"a": tuple(words)}
    assert by_file(lists="tokens") == {"a": (" ".join(words),)}


@pytest.mark.parametrize(
    "tokens",
    ["一个 男人 正在 弹吉他", "狗 在 跑", "男性 が サッカー を する", "ผู้ชาย กำลัง เล่น กีตาร์"],
)
def test_words_without_spaces_are_still_tokens(tokens):
    assert read_predictions({"a": tokens.split()}) == {"a": tokens}
