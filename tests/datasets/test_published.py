import json
import shutil
from pathlib import Path

import pytest

from vidcap import VidcapError, read_dataset
from vidcap.config.params import load_params
from vidcap.config.presets import PRESETS
from vidcap.datasets.demo import TRUTH, ensure_demo
from vidcap.reading.matching import find_videos
from vidcap.text.tokens import tokenize
from vidcap.text.vocabulary import SPECIALS, Vocabulary


def counts(dataset):
    splits = [dataset.split(name) for name in ("train", "val", "test")]
    return [len(own) for own in splits], [sum(len(c.captions) for c in own) for own in splits]


def test_msvd(real):
    dataset = read_dataset("msvd", real / "msvd")
    assert counts(dataset) == ([1200, 100, 670], [48_774, 4_290, 27_763])
    assert len(find_videos(dataset.clips, real / "msvd")) == 116


def test_msvds_other_layouts_agree(real):
    standard = read_dataset("msvd", real / "msvd")
    splits = {clip.aliases[0]: clip.split for clip in standard.clips}
    by_lists = read_dataset("msvd", real / "other_layouts")
    assert counts(by_lists) == ([1200, 100, 1], [24_408, 2_149, 1])
    assert all(splits[clip.id] == clip.split for clip in by_lists.clips)
    lines = (f"{clip.aliases[0]} {text}" for clip in standard.clips for text in clip.captions)
    Path("AllVideoDescriptions.txt").write_text("# About this file\n\n" + "\n".join(lines))
    with pytest.raises(VidcapError, match=r"needs youtube_mapping\.txt, or lists"):
        read_dataset("msvd", ".")
    shutil.copy(real / "msvd/youtube_mapping.txt", ".")
    assert counts(read_dataset("msvd", ".")) == counts(standard)


def test_msvds_csv_keeps_english_clips_that_exist():
    Path("youtube_mapping.txt").write_text("-a_b_1_5 vid1\nc_0_9 vid1301\n")
    rows = [
        "-a_b,1,5,English,A cat.",
        "-a_b,1,5,German,Katze",
        "c,0,9,English,",
        "c,0,9,English,Hi",
        "gone,1,2,English,X",
    ]
    Path("corpus.csv").write_text("\n".join(["VideoID,Start,End,Language,Description", *rows]))
    dataset = read_dataset("msvd", ".")
    assert [(c.id, c.aliases, c.split) for c in dataset.clips] == [
        ("-a_b_1_5", ("vid1",), "train"),
        ("c_0_9", ("vid1301",), "test"),
    ]
    assert dataset.dropped == {
        "rows in other languages": 1,
        "captions with no words": 1,
        "clips in no split": 1,
    }
    Path("corpus.csv").write_text(
        "VideoID,Start,End,Language,Description\n#NAME?,1,5,English,A cat."
    )
    with pytest.raises(VidcapError, match=r"corpus\.csv, row 2.*spreadsheet"):
        read_dataset("msvd", ".")


@pytest.mark.parametrize(
    "line", ["vid1\ta dog", "vid1;a dog", '"vid1","a dog"', "Title\nvid1.avi a dog"]
)
def test_msvds_lines_as_people_save_them(line):
    Path("sents_train.txt").write_text(line)
    assert [(c.id, c.captions) for c in read_dataset("msvd", ".").clips] == [("vid1", ("a dog",))]
    Path("sents_train.txt").write_text(f"{line}\nthe rest of a caption")
    with pytest.raises(VidcapError, match="expected a clip"):
        read_dataset("msvd", ".")


def test_msrvtt(real):
    assert counts(read_dataset("msrvtt", real / "msrvtt")) == (
        [6513, 497, 2990],
        [130_260, 9_940, 59_800],
    )


def test_charades(real):
    plain, scripted = (
        read_dataset("charades", real / "charades", scripts=s) for s in (False, True)
    )
    assert counts(plain)[0] == [7985 - 400 - 16, 400, 1863]
    assert counts(scripted)[0] == [7985 - 400, 400, 1863]
    assert plain.dropped == {"captions with no words": 43, "clips with no caption": 16}
    assert (sum(counts(plain)[1]) + 43, sum(counts(scripted)[1]) + 43) == (16_130, 25_978)
    assert [clip.id for clip in plain.split("val")] == [clip.id for clip in scripted.split("val")]
    assert "07E49" in {clip.id for clip in plain.clips}


@pytest.mark.parametrize(
    ("format", "file", "clips", "captions"),
    [
        ("vatex", "videocap5data.json", 5, 50),
        ("coco", "msvd_val_cocofmt.json", 100, 4291),
        ("table", "testing_label.json", 100, 1674),
    ],
)
def test_other_real_files(real, format, file, clips, captions):
    found = counts(read_dataset(format, real / "other_layouts", annotations=file))
    assert list(map(sum, found)) == [clips, captions]


def test_coco_numbers_may_start_afresh_in_each_file():
    for split in ("train", "val"):
        whole = {
            "images": [{"id": 1, "file_name": f"{split}.mp4"}],
            "annotations": [{"image_id": 1, "caption": split}],
        }
        Path(f"captions_{split}2017.json").write_text(json.dumps(whole))
    assert [(c.id, c.split) for c in read_dataset("coco", ".").clips] == [
        ("train", "train"),
        ("val", "val"),
    ]


def test_split_lists_override_and_may_not_overlap():
    Path("a.csv").write_text("video,caption,split\na,x,train\nb,x,train\nc,x,train\n")
    Path("lists").mkdir()
    Path("lists/train.txt").write_text("a.mp4\r\n\r\nstranger\n")
    Path("lists/test.json").write_text('["b"]')
    dataset = read_dataset("table", ".", splits="lists")
    assert [(clip.id, clip.split) for clip in dataset.clips] == [("a", "train"), ("b", "test")]
    assert dataset.dropped == {"listed clips with no annotations": 1, "clips in no split": 1}
    Path("lists/val.txt").write_text("a")
    with pytest.raises(VidcapError, match=r"val\.txt, entry 1: clip 'a' is also in .*train\.txt"):
        read_dataset("table", ".", splits="lists")


@pytest.mark.parametrize(("preset", "paper"), [("mam-rnn-msvd", 2743), ("mam-rnn-charades", 1525)])
def test_presets_come_nearest_to_the_papers_vocabularies(real, preset, paper):
    params = load_params(PRESETS[preset])
    format = params.dataset.format
    clips = read_dataset(format, real / format, scripts=params.dataset.scripts).split("train")
    sentences = [tokenize(caption) for clip in clips for caption in clip.captions]
    chosen = params.experiments["mam_rnn_vgg"].train.min_count
    gaps = {
        n: abs(len(Vocabulary.of(sentences, n)) - len(SPECIALS) - paper)
        for n in range(chosen - 1, chosen + 2)
    }
    assert min(gaps, key=gaps.get) == chosen


def test_demo_test_clips_are_unseen_combinations():
    ensure_demo(Path("demo"), 20, hard=False)
    dataset, truth = (
        read_dataset("demo", "demo"),
        json.loads(Path("demo", TRUTH).read_text())["clips"],
    )
    facts = {
        id: tuple(own[kind] for kind in ("colour", "shape", "motion", "sound"))
        for id, own in truth.items()
    }
    assert not {facts[c.id] for c in dataset.split("test")} & {
        facts[c.id] for c in dataset.split("train")
    }
    assert all(set(facts[c.id]) <= set(text.split()) for c in dataset.clips for text in c.captions)
    captions = " ".join(text for clip in dataset.clips for text in clip.captions)
    assert "an orange" in captions and " a orange" not in f" {captions}"
    assert len(find_videos(dataset.clips, Path("demo"))) == 20
    with pytest.raises(VidcapError, match="holds other files"):
        ensure_demo(Path(), 20, hard=False)
