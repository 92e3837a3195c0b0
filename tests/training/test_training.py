import re
import socket
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from support.lab import contents
from support.models import tiny_job
from vidcap import VidcapError
from vidcap.config.sections import TrainParams
from vidcap.store.exchange import import_store
from vidcap.systems.system import load_system
from vidcap.training import loop
from vidcap.training.batches import caption_batches
from vidcap.training.curves import Epoch, improving_at_the_cap
from vidcap.training.experiment import train_experiment
from vidcap.training.job import TrainingData
from vidcap.training.model_folder import ModelFolder
from vidcap.training.setup import new_model
from vidcap.training.validation import validation_loss


def trained(name, model="ma_lstm", settings=None, **train):
    train_experiment(tiny_job(Path(name), model, settings, **train), Path(name, "model"))
    return ModelFolder(Path(name, "model"))


@contextmanager
def interrupted(monkeypatch, after_epoch):
    record = loop.Trainer._record

    def record_and_stop(trainer, *epoch):
        record(trainer, *epoch)
        if len(trainer.position.curves) == after_epoch:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.Trainer, "_record", record_and_stop)
        yield


def weights(folder, seed=1):
    return torch.cat([tensor.flatten() for tensor in folder.model(seed).state_dict().values()])


@given(
    st.lists(st.integers(1, 45), min_size=1, max_size=30), st.integers(1, 200), st.integers(1, 40)
)
def test_an_epoch_has_every_caption_once(counts, batch_size, per_video):
    captions = [
        [[video] * (1 + n % 7) + [n] for n in range(count)] for video, count in enumerate(counts)
    ]
    groups = [
        g
        for b in caption_batches(captions, batch_size, per_video, np.random.default_rng(0))
        for g in b
    ]
    assert Counter(tuple(c) for g in groups for c in g.captions) == Counter(
        tuple(c) for own in captions for c in own
    )
    assert all(0 < len(g.captions) <= per_video and g.captions[0][0] == g.video for g in groups)


def test_captions_share_an_encoding_only_where_it_costs():
    job = tiny_job(Path("a"), "mean_pool")
    assert TrainingData(job).captions_per_video == 8
    Path("npy").mkdir()
    for id in job.train_captions:
        np.save(f"npy/{id}.npy", np.ones(5))
    import_store(Path("vectors"), [Path("npy")])
    job = job.model_copy(update={"stores": {"vectors": Path("vectors")}})
    assert TrainingData(job).captions_per_video == 1
    asked = job.model_copy(update={"train": job.train.model_copy(update={"captions_per_video": 3})})
    assert TrainingData(asked).captions_per_video == 3
    large = job.model_copy(update={"train": job.train.model_copy(update={"batch_size": 512})})
    assert TrainingData(large).captions_per_video == 4


def test_only_the_training_split_gives_words_and_statistics():
    job = tiny_job(Path(), "mean_pool")
    data = TrainingData(job.model_copy(update={"train_captions": {"v0": ("a dog",) * 2}}))
    assert data.tokenizer.tokens[4:] == ["a", "dog"]
    mean = new_model(data, 1).standardise[1].mean
    assert np.allclose(mean, data.stores[1]["v0"].mean(0, dtype=float), atol=1e-5)


def test_seeds_repeat_and_differ():
    both, again = (
        trained(name, settings={"dropout": 0.3}, epochs=3, seeds=seeds)
        for name, seeds in (("a", [1, 2]), ("b", [2]))
    )
    assert torch.equal(weights(both, 2), weights(again, 2))
    assert not torch.equal(weights(both, 1), weights(both, 2))


def validated_as(monkeypatch, scores, losses):
    scores, losses = iter(scores), iter(losses)
    monkeypatch.setattr(loop, "validation_cider", lambda *_: next(scores))
    monkeypatch.setattr(loop, "validation_loss", lambda *_: next(losses))


def test_the_best_epoch_is_kept_and_patience_stops(monkeypatch):
    validated_as(monkeypatch, [0.1, 0.5, 0.2, 0.3, 0.1, 0.5], [3.0] * 6)
    stopped = trained("a", epochs=9, patience=2)
    assert [epoch.val_cider for epoch in stopped.card.curves] == [0.1, 0.5, 0.2, 0.3]
    assert torch.equal(weights(stopped), weights(trained("b", epochs=2)))


@pytest.mark.parametrize(
    ("train", "epochs_run", "is_marked"),
    [
        ({}, 13, False),
        ({"epochs": 11}, 11, False),
        ({"epochs": 7}, 7, True),
        ({"epochs": 1}, 1, False),
        ({"epochs": 7, "patience": None}, 7, False),  # so the loss is not measured
        ({"schedule": "cosine"}, 20, False),
    ],
)
def test_training_goes_on_while_the_validation_loss_falls(
    monkeypatch, train, epochs_run, is_marked
):
    """The score is flat, as when a model writes one caption. The loss falls for eight epochs."""
    validated_as(monkeypatch, [0.1] * 20, [max(9.0 - epoch, 2.0) for epoch in range(20)])
    job = tiny_job(Path("a"), "mean_pool").model_copy(update={"train": TrainParams(**train)})
    train_experiment(job, Path("model"))
    folder = ModelFolder("model")
    assert folder.card.train == job.train
    assert len(folder.card.curves) == epochs_run
    assert (
        "with validation loss still improving" in "".join(load_system(folder).marks)
    ) == is_marked


def test_the_validation_loss_is_the_mean_over_known_words():
    job = tiny_job(Path(), "mean_pool", batch_size=3)
    unseen = {id: (f"{first} zebra", second) for id, (first, second) in job.val_captions.items()}
    data, cpu = TrainingData(job.model_copy(update={"val_captions": unseen})), torch.device("cpu")
    model = new_model(data, 1)
    torch.nn.init.zeros_(model.output.weight)
    log_probs = model.output.bias.detach().log_softmax(0)
    ids = [id for video in data.encoded for caption in video for id in caption]
    assert validation_loss(model, data, cpu) == pytest.approx(-float(log_probs[ids].mean()))


@pytest.mark.parametrize("stop_after", [2, 3, 4])
def test_a_resumed_run_equals_an_unbroken_one_in_either_phase(monkeypatch, capsys, stop_after):
    options = {
        "epochs": 3,
        "self_critical_epochs": 2,
        "weight_averaging": 0.5,
        "schedule": "cosine",
        "batch_size": 4,
    }
    options |= {"scheduled_sampling": 0.3, "label_smoothing": 0.1, "settings": {"dropout": 0.2}}
    trained("whole", **options)
    with interrupted(monkeypatch, stop_after):
        trained("broken", **options)
    trained("broken", **options)
    assert f"resuming after epoch {stop_after}" in capsys.readouterr().err
    assert contents(Path("broken/model")) == contents(Path("whole/model"))


def test_a_shared_first_phase_equals_ones_own(capsys):
    options = {"epochs": 3, "weight_averaging": 0.5, "settings": {"dropout": 0.2}}
    critical = options | {"self_critical_epochs": 2}
    trained("own", **critical)
    trained("own-plain", **options)
    capsys.readouterr()
    for name in ("gives", "takes"):
        job = tiny_job(Path(name), "ma_lstm", **critical)
        job = job.model_copy(update={"first_phase_work": Path("plain/work")})
        train_experiment(job, Path(name, "model"))
        assert contents(Path(name, "model")) == contents(Path("own/model"))
    trained("plain", **options)
    assert contents(Path("plain/model")) == contents(Path("own-plain/model"))
    assert capsys.readouterr().err.count("epoch 1:") == 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_shared_first_phase_is_resumed_by_either_job(monkeypatch, capsys, order):
    plain = tiny_job(Path("plain"), "ma_lstm", epochs=3)
    critical = tiny_job(Path("critical"), "ma_lstm", epochs=3, self_critical_epochs=1)
    first, second = [plain, critical.model_copy(update={"first_phase_work": plain.work})][::order]
    with interrupted(monkeypatch, 2):
        train_experiment(first, Path("first"))
    train_experiment(second, Path("second"))
    train_experiment(first, Path("first"))
    assert re.findall(r"epoch (\d):", capsys.readouterr().err) == ["1", "2", "3", "4"]
    assert not list(Path().rglob("*.checkpoint"))


@pytest.mark.parametrize(
    "option",
    [
        {"label_smoothing": 0.1},
        {"scheduled_sampling": 0.9},
        {"weight_averaging": 0.9},
        {"schedule": "cosine"},
    ],
    ids=str,
)
def test_each_option_takes_effect_and_still_learns(option):
    plain, changed = (
        trained("a", "mean_pool", epochs=25),
        trained("b", "mean_pool", epochs=25, **option),
    )
    assert not torch.equal(weights(plain), weights(changed))
    assert changed.card.curves[-1].loss < changed.card.curves[0].loss / 2


@pytest.mark.parametrize("model", ["mean_pool", "transformer"])
def test_self_critical_training_raises_the_reward(model):
    folder = trained(
        "a",
        model,
        epochs=2,
        self_critical_epochs=50,
        self_critical_rate=0.01,
        self_critical_samples=16,
        max_words=8,
    )
    rewards = [epoch.reward for epoch in folder.card.curves[2:]]
    assert np.mean(rewards[-5:]) > 2 * np.mean(rewards[:5])


def test_the_reward_counts_the_end_of_a_caption():
    reward = TrainingData(tiny_job(Path(), "mean_pool")).reward
    ended, unended = reward.score(
        [["a", "dog", "runs", "<end>"], ["a", "dog", "runs", "on"]], [0, 0]
    )
    assert ended == pytest.approx(10) and unended < 7


def test_glove_starts_the_embedding():
    Path("glove.txt").write_text("dog " + " ".join(map(str, range(12))))
    data = TrainingData(
        tiny_job(Path(), "mam_rnn").model_copy(update={"word_vectors": Path("glove.txt")})
    )
    assert new_model(data, 1).embedding.weight[data.tokenizer.tokens.index("dog")].tolist() == list(
        range(12)
    )


def test_mean_pools_video_weights_take_smaller_steps_where_the_video_is_wide():
    """Adam's first step moves every weight by the learning rate. The video is 11 wide."""
    job = tiny_job(Path("a"), "mean_pool", {"hidden_size": 2}, epochs=1, learning_rate=0.1)
    train_experiment(job, Path("a/model"))
    before, after = new_model(TrainingData(job), 1), ModelFolder("a/model").model(1)
    for layer, rate in (("output", 0.1), ("video", 0.25 / 11)):
        step = after.get_submodule(layer).weight - before.get_submodule(layer).weight
        assert step.abs().max().item() == pytest.approx(rate, rel=0.01)


def test_divergence_is_an_error():
    with pytest.raises(VidcapError, match="diverged"):
        trained("a", "transformer", epochs=9, learning_rate=1e30, batch_size=2)


def test_two_data_parallel_processes_equal_one(monkeypatch):
    options = {"epochs": 3, "videos": 7, "batch_size": 4, "learning_rate": 0.002}  # one batch of 1
    alone = trained("a", **options)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv(
        "VIDCAP_TORCHRUN", f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    )
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    shared = trained("b", **options)
    assert Path("b/work/job.json").exists()
    assert [e.loss for e in shared.card.curves] == pytest.approx(
        [e.loss for e in alone.card.curves], rel=1e-4
    )
    assert torch.allclose(weights(shared), weights(alone), atol=1e-3)


@pytest.mark.parametrize(
    ("scores", "measures"),
    [([1, 2, 5, 3, 4], []), ([1, 2, 3, 5, 4], ["CIDEr-D", "loss"]), ([1, 1, 1, 1, 1], ["loss"])],
)
def test_a_falling_loss_marks_no_row_whose_score_is_past_its_peak(scores, measures):
    curves = [
        Epoch(seed=1, epoch=epoch, loss=1, val_cider=score, val_loss=1 / epoch)
        for epoch, score in enumerate(scores, 1)
    ]
    assert improving_at_the_cap(curves, TrainParams(epochs=5)) == measures
