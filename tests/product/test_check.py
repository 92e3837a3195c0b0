"""`vidcap check` before a run: what is missing, and about how much time and disk it will take."""

import json
import re
import shutil
import time
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from support.lab import Lab
from support.models import NEURAL, architecture
from support.pretrained import image_text_feature
from support.videos import write_video
from vidcap.backbones.resolve import resolve
from vidcap.catalog.published import DATASETS, DataSize
from vidcap.config.params import load_params, parse_params, read_yaml
from vidcap.config.presets import PRESETS
from vidcap.config.sections import Experiment, Feature
from vidcap.planning.inventory import take_inventory
from vidcap.planning.prepare import prepare
from vidcap.store.cache import WorkCache
from vidcap.workspace import check, estimates
from vidcap.workspace.operations import Operations, seconds_for
from vidcap.workspace.reruns import Reruns
from vidcap.workspace.workload import imported_clips, workload_of

SMALL = DataSize(clips=12, train_clips=8, captions=20, words=60, distinct_words=9)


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


def test_as_the_data_arrives():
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
    size = workload_of(params, take_inventory(params)).size
    assert astuple(size) == pytest.approx(astuple(DATASETS[format].size), rel=0.01)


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
    assert (workload.size.train_clips, workload.scope) == (2, "the 4 clips that have features")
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
    Path("mine.py").write_text("raise SystemExit('it must not be run')")
    for name, why in (("mine:Model", "your own code"), ("language_model", "a pretrained model")):
        experiment = Experiment.model_validate({"model": {"name": name, "settings": {}}})
        with pytest.raises(estimates.NoEstimate, match=why):
            estimates.training_cost(experiment, [(2, 5)], SMALL)


@pytest.mark.parametrize("name", sorted(set(NEURAL) - {"language_model"}))
def test_every_model_has_an_estimate(name):
    experiment = Experiment(model=architecture(name))
    cost = estimates.training_cost(experiment, [(3, 2, 2, 6), (2, 5)], SMALL)
    assert cost.epoch_seconds > 0 and cost.parameters > 0


def test_a_transformers_folder_has_an_estimate():
    assert estimates.seconds_for_a_frame([Feature(**image_text_feature())]) > 0


def test_vgg16_has_its_known_count_of_operations():
    estimates.seconds_for_a_frame([Feature(backbone="vgg16", layer="pool5")])
    (memo,) = Path(".vidcap/operations").iterdir()
    counts = json.loads(memo.read_text())
    assert counts["convolutions"] == pytest.approx(2 * 15.35e9, rel=1e-3)
    assert "products" not in counts  # the pass stops before fc6


def test_the_count_is_torchs_and_the_time_is_near_the_clocks(monkeypatch):
    def lstm(device):
        network, inputs = torch.nn.LSTM(512, 512, device=device), torch.ones(8, 128, 512)
        return lambda: network(inputs.to(device))

    real, shapes_only, times = lstm("cpu"), lstm("meta"), []
    with Operations() as operations, torch.inference_mode():
        shapes_only()
    monkeypatch.setattr(torch.backends.mkldnn, "enabled", False)  # its LSTM is not counted
    with FlopCounterMode(display=False) as counter:
        real()
    assert operations.counts["products"] == counter.get_total_flops()
    for _ in range(5):
        start = time.process_time()
        real()
        times.append(time.process_time() - start)
    estimate = seconds_for(operations.counts, torch.device("cpu"), torch.float32)
    assert 1 / 5 < estimate / min(times) < 5
