"""Long videos, other systems' rows, more test sets and a paper's own metrics, through DVC."""

import csv
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest

import vidcap
from support.lab import TINY, WAYS, Lab, contents, environment, run
from support.videos import ffmpeg, write_video
from vidcap.captioning.subtitles import to_ffmetadata
from vidcap.scoring.dense import Event
from vidcap.workspace.creating import create_workspace

METRIC = """
class Length:
    scale = 1

    def measure(self, caption, references):
        return len(caption.split())
"""


def write_long_video(path, seeds):
    """A shot of two seconds for each seed."""
    shots = [write_video(path.parent / f".{n}.mp4", seed, 16) for n, seed in enumerate(seeds)]
    inputs = [word for shot in shots for word in ("-i", shot)]
    ffmpeg("", *inputs, "-filter_complex", f"concat={len(seeds)}", "-g", 8, "-crf", 10, path)
    return path


@pytest.fixture(scope="module")
def lab(needs_ffmpeg, tmp_path_factory):
    lab = Lab.create(tmp_path_factory.mktemp("paper") / "lab", videos=0)
    rows, theirs = ["video,start,end,caption,split,category"], {}
    for number, split in enumerate(["train"] * 3 + ["val", "test"]):
        write_long_video(lab.root / f"long{number}.mp4", range(4 * number, 4 * number + 4))
        for shot, way in enumerate(WAYS):
            category = "vertical" if shot < 2 else "=level"
            rows.append(
                f"long{number},{2 * shot},{2 * shot + 2},it slides {way},{split},{category}"
            )
    (lab.root / "captions.csv").write_text("\n".join(rows))
    theirs = [
        {"video": "long4.mp4", "start": 2 * n, "end": 2 * n + 2, "caption": "It slides far up."}
        for n in range(3)
    ]
    (lab.folder / "theirs.json").write_text(json.dumps(theirs))
    (lab.folder / "my_metrics.py").write_text(METRIC)
    for number in range(20):
        write_video(lab.folder / f"data/other/{number}.mp4", 40 + number, 16)
    others = [f"{number},it slides {WAYS[number % 4]}" for number in range(20)]
    (lab.folder / "data/other/captions.csv").write_text("\n".join(["video,caption", *others]))
    write_video(lab.folder / "data/new/7.mp4", 1, 16)
    also = {
        "other": {"format": "table", "root": "data/other"},
        "new": {"format": "videos", "root": "data/new"},
    }
    lab.set("dataset.also_test", also)
    lab.set("train", {"epochs": 1, "min_count": 1})
    lab.set("experiments.one", {"model": "nearest", "streams": ["motion"]})
    lab.set("experiments.floor", {"model": "mean_pool", "streams": ["motion"], **TINY})
    lab.set("experiments.theirs", {"predictions": "theirs.json"})
    report = {
        "against": "floor",
        "metrics": ["bleu-4", "CIDEr", "my_metrics:Length"],
        "columns": ["parameters", "training_time", "epoch"],
        "by_category": True,
    }
    lab.set("report", report)
    lab.validated = lab.run("dvc", "repro", "validation")
    lab.run("dvc", "repro")
    return lab


def table(lab, title):
    """The cells of a table by the first word of each row, and the whole section."""
    section = (lab.folder / "reports/results.md").read_text().split(f"## {title}")[1].split("##")[0]
    rows = [
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in section.splitlines()
        if line[:1] == "|"
    ]
    return {row[0].split()[0]: dict(zip(rows[0], row, strict=True)) for row in rows[2:]}, section


def test_the_table_has_the_chosen_columns(lab):
    rows, section = table(lab, "Test scores on the captions table")
    assert list(rows["one"])[1:] == [
        "BLEU-4",
        "CIDEr-D",
        "Length",
        "Parameters",
        "Training",
        "Epoch",
    ]
    assert (rows["one"]["Length"], rows["theirs"]["Length"]) == ("3.0", "4.0")
    model = vidcap.Captioner.load(lab.folder / "models/floor").system.model
    assert rows["floor"]["Parameters"] == f"{sum(p.numel() for p in model.parameters()):,}"
    assert (rows["floor"]["Epoch"], rows["one"]["Epoch"]) == ("1", "-")
    assert rows["floor"]["Training"].startswith("0:0") and rows["theirs"]["Training"] == "-"
    assert "Run elsewhere" in section and "3 of 4 test" in section
    by_category, _ = table(lab, "CIDEr-D by category")
    assert float(by_category["=level"]["theirs"]) == 0 < float(by_category["vertical"]["theirs"])


def test_spans_are_learned_and_each_test_set_has_its_table(lab):
    captions = json.loads((lab.folder / "results/one/captions/seed-1.json").read_text())
    assert {row["image_id"]: row["caption"] for row in captions} == {
        f"long4@{2 * n}-{2 * n + 2}": f"it slides {way}" for n, way in enumerate(WAYS)
    }
    rows, section = table(lab, "How far to trust CIDEr-D on the captions table")
    assert (rows["one"]["95% interval"], rows["one"]["p"]) == ("-", "-")
    assert "fewer than 20 test files" in section
    rows, _ = table(lab, "How far to trust CIDEr-D on other")
    assert rows["one"]["p"] == "≤ 0.001" and "theirs" not in rows
    assert r"$\leq$ 0.001" in (lab.folder / "reports/results.tex").read_text()
    with (lab.folder / "reports/results.csv").open() as file:
        assert {bool(row["p"]) for row in csv.DictReader(file) if row["experiment"] == "one"} == {
            False
        }


def test_a_test_set_with_no_references_gets_submission_files(lab):
    folder = lab.folder / "results/one/submissions/new"
    coco, msrvtt = (
        json.loads((folder / f"seed-1.{form}.json").read_text()) for form in ("coco", "msrvtt")
    )
    assert coco == [{"image_id": 7, "caption": "it slides down"}]
    assert msrvtt["result"] == [{"video_id": "7", "caption": "it slides down"}]
    assert "submissions/new" in table(lab, "No scores on new")[1]


def test_validation_scores_can_be_seen_without_the_test_scores(lab):
    assert "Validation scores" in lab.validated.out
    assert "Test scores" not in lab.validated.text
    lab.commit()
    assert "one.val.CIDEr" in lab.run("dvc", "exp", "show", "--csv").out


def test_the_gallery_shows_each_spans_own_picture(lab):
    strips = {path.read_bytes() for path in (lab.folder / ".vidcap/cache/filmstrips").iterdir()}
    assert len(strips) == 4


def test_the_model_card(lab):
    card = (lab.folder / "models/one/README.md").read_text()
    assert all(
        f"## {part}" in card for part in ("Data", "Features", "Scores", "Licences", "Settings")
    )
    assert all(fact in card for fact in ("flow pool x3", "none needed", "train.epochs"))


def test_a_system_that_was_run_elsewhere_refuses_a_new_video(lab):
    with pytest.raises(vidcap.VidcapError, match="run elsewhere"):
        vidcap.Captioner.load(lab.folder / "models/theirs").caption(lab.root / "long4.mp4")


def test_the_captioner_takes_lists_and_frames(lab):
    captioner = vidcap.Captioner.load(lab.folder / "models/one")
    paths = [lab.folder / f"data/other/{number}.mp4" for number in (2, 1, 2)]
    assert captioner.caption(paths) == ["it slides left", "it slides down", "it slides left"]
    frames = vidcap.read_frames(paths[1], 16)
    assert captioner.caption(frames) == captioner.caption(frames.pixels, fps=8) == "it slides down"
    assert captioner.caption(list(frames.pixels[::-1]), fps=8) == "it slides up"
    assert captioner.caption([]) == []
    with pytest.raises(vidcap.VidcapError, match="uint8 RGB of shape"):
        captioner.caption(frames.pixels.astype(np.float32))


def test_captions_as_json_go_straight_into_scoring(lab):
    made = lab.run("vidcap", "caption", "data/other", "--model", "models/one", "--json").out
    command = ["vidcap", "score", "-", "data/other/captions.csv", "--json"]
    scores = subprocess.check_output(
        command, input=made, text=True, cwd=lab.folder, env=environment()
    )
    results = json.loads((lab.folder / "reports/results.json").read_text())["one"]["other"]
    assert json.loads(scores).items() <= results.items()


def test_cues_are_merged_and_scenes_become_chapters(lab):
    video = write_long_video(Path("film.mp4").absolute(), [0, 4, 5, 6])
    command = ("vidcap", "caption", video, "--model", "models/one")
    cues = json.loads(lab.run(*command, "--every", 1, "--json").out)
    assert [(cue["start"], cue["end"]) for cue in cues] == [(0, 4), (4, 6), (6, 8)]
    assert lab.run(*command, "--scenes", "--chapters").out.splitlines() == [
        "00:00:00 it slides up",
        "00:00:04 it slides down",
        "00:00:06 it slides left",
    ]


def test_ffmpeg_reads_the_chapters_as_text(needs_ffmpeg):
    title = r"a=b; #c \ d"
    Path("chapters.txt").write_text(to_ffmetadata([Event(0, 0.5, title)]))
    ffmpeg(
        "-i",
        write_video(Path("a.mp4")),
        *["-i", "chapters.txt", "-map_chapters", "1", "-c", "copy", "b.mkv"],
    )
    (chapter,) = json.loads(run(".", *["ffprobe", "-show_chapters", "-of", "json", "b.mkv"]).out)[
        "chapters"
    ]
    assert (chapter["tags"]["title"], float(chapter["end_time"])) == (title, 0.5)


def test_moving_one_span_extracts_one_clip_and_retrains_nothing(lab):
    models = contents(lab.folder / "models")
    lab.edit_captions("long4,6,8,", "long4,6.25,8.5,")
    ran = lab.run("dvc", "repro", "decode@one")
    assert ran.extracted == 1 and "train@one" not in ran.stages
    assert contents(lab.folder / "models") == models


def test_a_missing_test_set_is_named_and_a_new_one_keeps_the_pulled_list(tmp_path):
    lab = Lab.create(tmp_path / "lab", videos=5)
    write_video(lab.folder / "data/new/7.mp4")
    lab.set("dataset.also_test.new", {"format": "videos", "root": "data/new"})
    lab.run("python", "stages/prepare.py")
    listed = (lab.folder / "data/prepared/videos.json").read_text()
    (lab.folder / "data/new").rename(lab.folder / "data/away")
    assert "also_test.new" in lab.run("python", "stages/prepare.py", fails=True).text
    (lab.folder / "data/away").rename(lab.folder / "data/new")
    for video in lab.root.glob("*.mp4"):
        video.unlink()
    lab.run("python", "stages/prepare.py")
    assert (lab.folder / "data/prepared/videos.json").read_text() == listed


def test_published_systems_need_no_videos_and_no_features(real, tmp_path):
    lab = Lab(tmp_path / "lab")
    create_workspace(lab.folder, "demo")
    files = {name: real / f"system_outputs/msvd_{name}_1.json" for name in ("lstm", "transformer")}
    params = {
        "dataset": {"format": "msvd", "root": str(real / "msvd"), "videos": str(tmp_path / "none")},
        "features": {},
        "experiments": {name: {"predictions": str(path)} for name, path in files.items()},
        "report": {"against": "lstm"},
    }
    (lab.folder / "params.yaml").write_text(json.dumps(params))
    lab.run("dvc", "repro")
    for name, scores in json.loads((lab.folder / "reports/results.json").read_text()).items():
        published = json.loads(files[name].read_text())["scores"]
        assert scores == pytest.approx({key: published[key] for key in scores}, abs=5.1e-6)
    assert "[" in table(lab, "How far to trust")[0]["transformer"]["Minus lstm"]


def test_the_version():
    assert run(".", "vidcap", "--version").out == f"vidcap {vidcap.__version__}\n"
