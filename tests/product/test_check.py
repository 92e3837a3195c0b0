"""`vidcap check` before a run: what is missing, and about how much time and disk it will take."""

import re
import shutil
from dataclasses import astuple
from itertools import chain, count
from pathlib import Path

import numpy as np
import pytest
import torch

from support.lab import Lab
from support.models import NEURAL, SENTENCES, architecture
from support.pretrained import image_text_feature, tiny_language_model, tiny_vlm
from support.videos import write_video
from vidcap.backbones.resolve import resolve
from vidcap.catalog.published import DATASETS
from vidcap.config.params import load_params, parse_params, read_yaml
from vidcap.config.presets import PRESETS
from vidcap.config.sections import Experiment, Feature, TrainParams
from vidcap.planning.inventory import take_inventory
from vidcap.planning.prepare import prepare
from vidcap.store.cache import WorkCache
from vidcap.text.tokens import tokenize
from vidcap.workspace import check, timing
from vidcap.workspace.reruns import Reruns
from vidcap.workspace.workload import imported_clips, workload_of

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def no_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "torch"))
    monkeypatch.setattr(check, "check_reachable", lambda source, setting: None)


def said(params):
    return "\n".join(" ".join(astuple(finding)) for finding in check.check(params))


def msvd_preset():
    """With two of its experiments."""
    params = read_yaml(PRESETS["mam-rnn-msvd"])
    rows = params["experiments"]
    two = {"fgm": rows["fgm"], "sa": rows["sa_vgg"]}
    return parse_params(params | {"experiments": two, "report": {}})


def write_msvd(splits):
    Path("data/msvd").mkdir(parents=True, exist_ok=True)
    for split, first in splits.items():
        lines = "".join(f"vid{first + number}\ta dog runs\n" for number in range(4))
        Path(f"data/msvd/sents_{split}_lc_nopunc.txt").write_text(lines)


def test_with_no_data_it_says_what_goes_where_and_what_the_run_will_take(tmp_path):
    text, root = said(msvd_preset()), re.escape(str(tmp_path / "data/msvd"))
    assert re.search(rf"error data {root} .*AllVideoDescriptions.txt.*youtube_mapping.txt", text)
    assert re.search(rf"error videos .* below {root}: YouTubeClips.tar", text)
    assert text.count(f"Save it as {tmp_path}/torch/hub/checkpoints/c3d.pickle") == 1
    assert re.findall(r"time extract@(.*): about .* for 1970 clips", text) == [
        f"{name}_regions, {name}" for name in ("vgg", "googlenet", "c3d")
    ]
    assert re.search(r"train@sa: about .* an epoch, so up to .* for \d+ epochs x 3 seeds", text)
    assert re.search(r"ok time not estimated: extract@flow .*; fgm \(no epochs\)", text)
    assert "vgg_regions: up to 15.8 GB" in text and re.search(r"disk 16\d\.\d GB needed", text)
    assert not (tmp_path / "torch").exists()


def test_as_the_data_arrives(monkeypatch):
    monkeypatch.setattr(timing, "seconds_for_a_frame", lambda features, device: 1)
    monkeypatch.setattr(timing, "training_cost", lambda *_: timing.TrainingCost(1, 1, 1))
    params = msvd_preset()
    write_msvd({"train": 1})
    assert re.search(r"no clip is in val or test.*sents_val_lc_nopunc.txt", said(params))
    write_msvd({"val": 1201, "test": 1301})
    text = said(params)
    assert "YouTubeClips.tar" in text and "c3d.pickle" in text and "for all 12 clips: about" in text
    for number in (1, 1201, 1301):
        write_video(Path(f"data/msvd/clips/vid{number}.mp4"), number)
    assert "for 3 clips (all 12 would take about 4 times the time and disk)" in said(params)


@pytest.mark.parametrize("format", DATASETS)
def test_a_published_data_sets_size_is_that_of_its_files(format, real):
    root = real / format if (real / format).exists() else real / "timed" / format
    params = parse_params(
        {
            "dataset": {"format": format, "root": str(root), "videos": str(Path.cwd())},
            "features": {"flow": {"backbone": "flow"}},
            "experiments": {"one": {"model": "nearest", "streams": ["flow"]}},
        }
    )
    workload = workload_of(params, take_inventory(params))
    captions = [*chain(*workload.train_captions)]
    words = tokenize("\n".join(captions))
    size = workload.videos, len(workload.train_captions), len(captions), len(words), len({*words})
    assert size == pytest.approx(astuple(DATASETS[format].size), rel=0.01)


def test_what_is_in_the_cache_costs_nothing(tmp_path):
    lab = Lab.create(tmp_path, 5)
    lab.set("features.motion", {"backbone": "googlenet", "weights": "random", "frames": 2})
    params = load_params(Path("params.yaml"))
    recipe, cache = resolve(params.features["motion"]).recipe, WorkCache()
    videos = list(take_inventory(params).checksums.values())
    for video in videos[:2]:
        cache.put(cache.path(recipe, video), b"")
    assert re.search(r"extract@motion: about .* for 3 clips", said(params))
    for video in videos[2:]:
        cache.put(cache.path(recipe, video), b"")
    assert "extract@" not in said(params)


def test_only_the_stages_that_may_run_are_estimated_also_without_the_data(tmp_path, monkeypatch):
    lab = Lab.create(tmp_path, 5)
    params, stages = load_params(Path("params.yaml")), Reruns([], [])
    prepare(params)
    Path("dvc.lock").touch()
    monkeypatch.setattr(check, "reruns", lambda *_: stages)
    assert "ok time" not in said(params)
    stages.possible.append("train@one")
    shutil.rmtree(lab.root)
    text = said(params)
    assert "train@one: about" in text and "for the clips that were pulled: up to" in text


def test_it_counts_the_clips_that_have_imported_features(tmp_path):
    lab = Lab.create(tmp_path, 10)
    lab.set("features.motion", {"import": "theirs.npz"})
    params = load_params(Path("params.yaml"))
    np.savez("theirs.npz", **{f"clip{number}.mp4": np.ones(4) for number in (0, 1, 3, 4, 77)})
    text = said(params)
    assert "ok data motion has features for 2 of 6 train, 1 of 2 val, 1 of 2 test clips" in text
    assert re.search(r"warning data 6 clips have no features in motion .* goes on", text)
    inventory = take_inventory(params)
    workload = workload_of(params, inventory, imported_clips(params, inventory))
    assert (len(workload.train_captions), workload.scope) == (2, "the 4 clips that have features")
    np.savez("theirs.npz", clip0=np.ones(4))
    assert re.search(r"error data 9 clips .* none for val or test", said(params))
    Path("theirs.npz").write_text("half a download")
    assert re.search(r"error data features.motion: .* not a whole .npz", said(params))


def test_what_cannot_be_estimated_is_no_error(tmp_path):
    lab = Lab.create(tmp_path, 5)
    np.savez("theirs.npz", **{f"clip{number}": np.ones(4) for number in range(5)})
    lab.set("features.motion", {"import": "theirs.npz"})
    text = said(load_params(Path("params.yaml")))
    assert "ok time not estimated: one (its features are not imported yet)" in text
    assert "error " not in text


@pytest.fixture
def a_batch_takes_a_second(monkeypatch):
    monkeypatch.setattr(timing, "perf_counter", count().__next__)


@pytest.mark.parametrize("name", NEURAL)
def test_every_model_has_the_batches_of_a_real_epoch(name, a_batch_takes_a_second):
    train = TrainParams(batch_size=4, captions_per_video=2, typical_captions=2, min_count=1)
    experiment = Experiment(model=architecture(name), train=train)
    cost = timing.training_cost(experiment, [(3, 2, 2, 6), (2, 5)], [SENTENCES] * 600, CPU)
    assert cost.epoch_seconds == 600 * 2 / 4 and cost.model_bytes > 0


@pytest.mark.parametrize(("threads", "used", "at_once"), [(None, 1, 4), (2, 2, 2), (9, 4, 1)])
def test_a_seed_is_timed_with_its_own_threads(monkeypatch, threads, used, at_once):
    monkeypatch.setattr(timing, "_second_time", lambda work: torch.get_num_threads())
    monkeypatch.setattr(timing, "devices", lambda: [CPU])
    train = TrainParams(threads=threads, min_count=1)
    experiment = Experiment(model=architecture("mean_pool"), train=train)
    before = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        cost = timing.training_cost(experiment, [(2, 5)], [SENTENCES], CPU)
    finally:
        torch.set_num_threads(before)
    assert (cost.epoch_seconds, cost.seeds_at_once) == (used, at_once)


@pytest.mark.parametrize(("at_once", "each", "in_all"), [(1, 30, 60), (2, 20, 30), (8, 10, 10)])
def test_seeds_side_by_side_take_less_time(tmp_path, monkeypatch, at_once, each, in_all):
    monkeypatch.setattr(timing, "training_cost", lambda *_: timing.TrainingCost(1, 1, at_once))
    lab = Lab.create(tmp_path, 5)
    lab.set("train", {"epochs": 10, "seeds": [1, 2, 3]})
    lab.set("experiments.two", {"model": "s2vt", "streams": ["motion"]})
    text = said(load_params(Path("params.yaml")))
    assert text.count(f"up to {each} s for 10 epochs x 3 seeds") == 2
    assert f"up to about {in_all} s of training" in text


def test_the_clock_covers_every_frame_that_it_is_divided_by(a_batch_takes_a_second, monkeypatch):
    frames, submit = [], timing.Runner.submit
    monkeypatch.setattr(
        timing.Runner, "submit", lambda self, inputs: frames.extend(inputs) or submit(self, inputs)
    )
    seconds = timing.seconds_for_a_frame([Feature(**image_text_feature())], CPU)
    assert seconds == 2 / len(frames)


@pytest.mark.parametrize("preset", ["few-clips", "papers-today", "vlm"])
def test_the_recommended_presets_get_their_times(tmp_path, preset):
    """With tiny checkpoints in the place of the published ones."""
    Lab.create(tmp_path, 5)
    params = read_yaml(PRESETS[preset]) | {"report": {}}
    params["dataset"]["root"] = "data/own"
    for feature in params["features"].values():
        is_tokens = feature.get("layer") == "tokens"
        feature |= (
            {"weights": tiny_vlm()}
            if is_tokens
            else image_text_feature() | {"layer": feature.get("layer", "pool")}
        )
    checkpoints = {"language_model": tiny_language_model(), "vlm": tiny_vlm()}
    for row in params["experiments"].values():
        row.pop("extra_text", None)
        if row["model"] in checkpoints:
            row["checkpoint"] = checkpoints[row["model"]]
    text = said(parse_params(params))
    assert re.search(r"in all, .*: about .* of extraction and up to about .* of training", text)
    (left_out,) = re.findall(r"not estimated: (.*)", text)
    assert re.fullmatch(r"(retrieval|nearest|vlm) \(no epochs\)", left_out)
