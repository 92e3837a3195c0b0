import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vidcap import VidcapError, read_dataset
from vidcap.reading.clips import Clip
from vidcap.reading.matching import find_videos

CLEAN = (
    'video,caption,split\n007,"A dog, running.",train\n007,Un chien café,train\n-b,猫が寝る,test\n'
)
CLIPS = (
    Clip("007", ("A dog, running.", "Un chien café"), "train"),
    Clip("-b", ("猫が寝る",), "test"),
)
RECORDS = [{"video": c.id, "caption": text, "split": c.split} for c in CLIPS for text in c.captions]


def read(text, name="captions.csv", encoding="utf-8", **options):
    Path(name).write_bytes(text.encode(encoding))
    return read_dataset("table", ".", annotations=name, **options)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", CLEAN),
        ("a.csv", "\ufeff" + CLEAN.replace("\n", "\r\n")),
        ("a.csv", CLEAN.replace("\n", "\r")),
        ("a.csv", "My captions, 2024\n\n" + CLEAN.replace("\n", "\n,,\n\n")),
        ("a.csv", "sep=;\n" + CLEAN.replace(",", ";").replace("dog;", "dog,")),
        ("a.tsv", CLEAN.replace(",", "\t").replace("dog\t", "dog,").replace('"', "")),
        ("a.csv", CLEAN.replace("video,caption,split", " Video ID , CAPTION,Split ")),
        ("a.csv", CLEAN.replace("007", "007.MP4", 1).replace("train", "Training")),
        ("a.csv", CLEAN.replace("é", "e\u0301").replace("\n", ",\n")),
        ("a.json", json.dumps(RECORDS)),
        ("a.json", json.dumps({"info": {}, "data": RECORDS})),
        ("a.json", json.dumps({c.id: {"captions": c.captions, "split": c.split} for c in CLIPS})),
        ("a.json", json.dumps({c.split: [{"id": c.id, "text": c.captions}] for c in CLIPS})),
        ("a.jsonl", "\n\n".join(map(json.dumps, RECORDS))),
    ],
)
def test_files_as_people_save_them(name, text):
    assert read(text, name).clips == CLIPS


def test_another_encoding_is_named_not_guessed():
    with pytest.raises(VidcapError, match=r"not UTF-8.*dataset\.encoding"):
        read(CLEAN, encoding="utf-16-le")
    assert read_dataset("table", ".", encoding="utf-16-le").clips == CLIPS


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("#NAME?,x,train", "row 5: the id is '#NAME.'.*spreadsheet"),
        ("7.00E+49,x,train", "row 5.*spreadsheet"),
        ("007,x,test", "row 5: clip '007' is in test here, but in train at .*row 2"),
        ("c,x,holdout", "row 5: unknown split 'holdout'"),
        ("c,x,", "row 5: clip 'c' has no split"),
        ("c,a dog, running,train", "row 5: 4 cells under 3 headers"),
        ('c,"open,train\nd,x,train', "row 5: a quotation mark"),
        (f"c,{'x' * 2001},train", "row 5: a caption of 2001 characters"),
    ],
)
def test_ambiguity_names_the_file_the_row_and_the_cause(row, message):
    with pytest.raises(VidcapError, match=f"captions.csv, {message}"):
        read(CLEAN + row)


def test_all_that_is_dropped_is_counted():
    dataset = read(CLEAN + ",orphan,train\n007,...,train\nc,,val\n")
    assert dataset.clips == CLIPS
    assert dataset.dropped == {
        "rows with no video": 1,
        "captions with no words": 2,
        "clips with no caption": 1,
    }


words = st.text(
    st.characters(categories=["Lu", "Ll", "Nd"], max_codepoint=0x17F), min_size=1, max_size=6
)
captions = st.lists(
    words | st.sampled_from(["a,b", "c;d", '"e"', "f|g"]), min_size=1, max_size=4
).map(" ".join)


@given(
    st.dictionaries(words, st.lists(captions, min_size=1, max_size=3), min_size=1, max_size=8),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_any_dialect_reads_back_and_new_videos_move_no_old_ones(clips, separator, ending, quoting):
    def splits(clips):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
        writer.writerows(
            [("Caption", "File"), *((c, id) for id, own in clips.items() for c in own)]
        )
        found = read(text.getvalue()).clips
        assert {clip.id: list(clip.captions) for clip in found} == clips
        return {clip.id: clip.split for clip in found}

    assert splits(clips).items() <= splits({"a newcomer": ["x"], **clips}).items()


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def test_videos_are_found_at_any_depth_by_any_name():
    touch(
        "x/my cafe\u0301.MP4", "x/._my café.mp4", "a.avi", "b/a.avi", "deep/er/B.mkv", "yt_1_2.avi"
    )
    clips = [Clip(id, (), "") for id in ("my café", "a", "b/a", "b", "../a", "absent")]
    found = find_videos([*clips, Clip("vid1", (), "", aliases=("yt_1_2",))], Path())
    assert {id: str(path) for id, path in found.items()} == {
        "my café": "x/my cafe\u0301.MP4",
        "a": "a.avi",
        "b/a": "b/a.avi",
        "b": "deep/er/B.mkv",
        "vid1": "yt_1_2.avi",
    }


def test_two_files_for_one_id():
    touch("007.avi", "more/007.mp4")
    with pytest.raises(VidcapError, match=r"row 2: clip '007' could be 007\.avi or more/007\.mp4"):
        find_videos(read(CLEAN).clips, Path())


def test_one_file_is_never_two_clips():
    touch("videos/b/a.mp4")
    folder, clips = Path("videos"), [Clip(id, (), "") for id in ("a", "b/a")]
    assert list(find_videos(clips, folder)) == ["b/a"]
    for id in ("videos/b/a", str(Path("videos/b/a").absolute())):
        assert list(find_videos([Clip(id, (), "")], folder)) == [id]
    with pytest.raises(VidcapError, match=r"are both b/a\.mp4"):
        find_videos([clips[0], Clip("videos/b/a", (), "")], folder)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("video,caption,,\na,A dog runs, barking,\n", "4 cells under 2 headers"),
        ("video,caption,description\na,x,y\n", "could be in 'caption', 'description'"),
        ('video\tcaption\na\t"A\nb\tabout 50"\n', "row 2: a quotation mark"),
    ],
)
def test_no_caption_is_silently_cut_or_merged(text, message):
    with pytest.raises(VidcapError, match=message):
        read(text)


def test_folders_named_for_splits_are_the_split():
    text = "file_name,text\ntrain/a.mp4,a dog\nValidation/b.mp4,a cat\nx/test/c.mp4,a cow\n"
    assert [clip.split for clip in read(text).clips] == ["train", "val", "test"]
    with pytest.raises(VidcapError, match="clip 'd' has no split"):
        read(text + "d.mp4,a hen\n")


def test_no_split_is_made_beside_what_may_be_the_users_own():
    Path("final_test.txt").write_text("a")
    with pytest.raises(VidcapError, match=r"final_test\.txt may be a split list"):
        read("video,caption\na,a dog\n")
    assert read("video,caption\na,a dog\n", splits=".").clips[0].split == "test"


def test_splits_beside_the_table_are_used_and_hashing_is_announced(capsys):
    text = """video,caption\na,"['a dog', 'a cat']"\n"""
    assert read(text).clips[0].captions == ("a dog", "a cat")
    assert "assigned by a hash" in capsys.readouterr().err
    Path("test.txt").write_text("a")
    assert read(text).clips[0].split == "test"
