"""On a device that holds only so many captions at once, the results stay the same."""

from pathlib import Path

import pytest
import torch

from support.models import tiny_job, training_clips
from vidcap import VidcapError
from vidcap.config.sections import DecodeParams
from vidcap.models.ma_lstm import MaLstm
from vidcap.systems.trained import TrainedModel
from vidcap.training.experiment import train_experiment
from vidcap.training.job import TrainingData
from vidcap.training.model_folder import ModelFolder


def hold_at_most(monkeypatch, captions, error=None):
    step = MaLstm.step

    def step_in_little_memory(model, encoding, state, words):
        if words.numel() > captions:
            raise error or torch.OutOfMemoryError("CUDA out of memory")
        return step(model, encoding, state, words)

    monkeypatch.setattr(MaLstm, "step", step_in_little_memory)


def trained(name, **train):
    job = tiny_job(Path(name), "ma_lstm", **train)
    train_experiment(job, Path(name, "model"))
    return ModelFolder(Path(name, "model")), TrainingData(job)


@pytest.mark.parametrize("captions", [3, 1])
def test_training_takes_a_batch_in_pieces(monkeypatch, capsys, captions):
    roomy, _ = trained("roomy", epochs=4)
    hold_at_most(monkeypatch, captions)
    cramped, _ = trained("cramped", epochs=4)
    assert "ran out of memory: taking at most" in capsys.readouterr().err
    for ours, right in zip(cramped.card.curves, roomy.card.curves, strict=True):
        assert (ours.loss, ours.val_cider) == pytest.approx((right.loss, right.val_cider), rel=1e-3)


def test_the_self_critical_phase_takes_fewer_videos(monkeypatch):
    hold_at_most(monkeypatch, 8)
    folder, _ = trained("cramped", epochs=10, self_critical_epochs=1, self_critical_samples=8)
    assert folder.card.curves[-1].reward > 0


@pytest.mark.parametrize("consensus", [0, 20])
def test_search_and_consensus_give_the_same_captions(monkeypatch, capsys, consensus):
    folder, data = trained("run", epochs=4)

    def captions():
        decoder = TrainedModel(folder, [1], DecodeParams(beam=3, consensus=consensus, max_words=7))
        return [[caption.text for caption in beam] for beam in decoder.rank(training_clips(data))]

    roomy = captions()
    hold_at_most(monkeypatch, 3)
    assert captions() == roomy
    notes = capsys.readouterr().err
    assert "videos at once" in notes and ("samples at once" in notes) == bool(consensus)


@pytest.mark.parametrize("error", [None, RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")])
def test_too_little_for_one_caption_is_a_message(monkeypatch, error):
    hold_at_most(monkeypatch, 0, error)
    with pytest.raises(VidcapError, match=r"too little memory for one caption.*VIDCAP_DEVICES=cpu"):
        trained("run", epochs=1)
