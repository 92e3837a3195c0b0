"""One suite over every neural model in the catalog."""

import pytest
import torch

from support.models import (
    NEURAL,
    SENTENCES,
    batch,
    random_video,
    tiny_job,
    tiny_model,
    training_clips,
)
from vidcap.config.sections import DecodeParams
from vidcap.decoding.beam import beam_search
from vidcap.models.base import Captions
from vidcap.models.sampling import sample
from vidcap.support.devices import autocast
from vidcap.systems.trained import TrainedModel
from vidcap.text.vocabulary import END, PAD, START, UNKNOWN
from vidcap.training.experiment import train_experiment
from vidcap.training.job import TrainingData
from vidcap.training.model_folder import ModelFolder

VARIANTS = [
    *((name, {}) for name in NEURAL),
    ("mam_rnn", {"attention": "none"}),
    ("mam_rnn", {"attention": "frame"}),
    ("ma_lstm", {"fusion": "basic", "attend_to": "outputs"}),
    ("gru_rcn", {"bidirectional": True}),
]
every_model = pytest.mark.parametrize(("name", "settings"), VARIANTS, ids=str)
VIDEOS = [
    random_video(0, 5, 3),
    random_video(1, 2, 0),
    random_video(2, 3, 7),
    random_video(3, 1, 1),
]
WORDS = torch.tensor(  # shared beginnings, a caption twice, and a word after different prefixes
    [
        [[4, 5, 6, END], [4, 7, 6, END], [4, 5, END, PAD], [7, END, PAD, PAD]],
        [[8, 4, END, PAD], [8, 4, END, PAD], [PAD] * 4, [PAD] * 4],
    ]
)


@pytest.mark.parametrize(("name", "settings"), [*VARIANTS, ("nearest", {})], ids=str)
def test_it_overfits_and_survives_save_and_load(tmp_path, name, settings):
    job = tiny_job(tmp_path, name, settings, epochs=100 if name == "maam" else 50)
    train_experiment(job, tmp_path / "model")
    decoder = TrainedModel(ModelFolder(tmp_path / "model"), [1], DecodeParams(beam=3))
    data = TrainingData(job)
    found = decoder.rank(training_clips(data))
    assert [beam[0].text for beam in found] == SENTENCES


@every_model
def test_padding_and_batch_company_change_nothing(name, settings):
    model, options = tiny_model(name, sharpen=2, **settings), DecodeParams(beam=3, max_words=5)
    together = beam_search(model, model.encode_features(batch(VIDEOS)), options)
    for video, beam in zip(VIDEOS, together, strict=True):
        (alone,) = beam_search(model, model.encode_features(batch([video])), options)
        assert [h.token_ids for h in alone] == [h.token_ids for h in beam]
        assert [h.score for h in alone] == pytest.approx([h.score for h in beam], abs=1e-3)
    assert len({round(beam[0].score, 5) for beam in together}) == len(VIDEOS)  # the video matters


@every_model
def test_a_beam_of_one_is_greedy(name, settings):
    model = tiny_model(name, sharpen=2, **settings)
    encoding = model.encode_features(batch(VIDEOS[:1]))
    state, words = model.start(encoding), [START]
    while len(words) <= 6 and words[-1] != END:
        output, state, _ = model.step(encoding, state, torch.tensor([[words[-1]]]))
        ranked = model.logits(output)[0, 0].argsort(descending=True).tolist()
        banned = [PAD, START, UNKNOWN, END if len(words) == 1 else PAD]
        words.append(next(word for word in ranked if word not in banned))
    ((found,),) = beam_search(model, encoding, DecodeParams(beam=1, max_words=6))
    assert found.token_ids == [word for word in words[1:] if word != END]


@every_model
def test_the_loss_of_a_batch_is_the_sum_over_its_captions(name, settings):
    model = tiny_model(name, **settings)

    def loss(videos, words):
        encoding, captions = model.encode_features(batch(videos)), Captions.of(words)
        return float(model.loss(encoding, captions, model.teacher_force(encoding, captions), 0.0))

    each = [
        loss([VIDEOS[v]], WORDS[v, r][WORDS[v, r] != PAD][None, None])
        for v, r in (WORDS[..., 0] != PAD).nonzero().tolist()
    ]
    assert loss(VIDEOS[:2], WORDS) == pytest.approx(sum(each), rel=1e-4)


@every_model
def test_stepping_equals_teacher_forcing(name, settings):
    """For the transformer, this holds its cached decoding against the parallel pass."""
    model = tiny_model(name, **settings)
    encoding = model.encode_features(batch(VIDEOS))
    words, totals = sample(model, encoding, 3, max_words=5)
    forced = model.teacher_force(encoding, Captions.of(words))
    for caption, total in enumerate(totals.flatten()):
        own = forced.captions == caption
        chances = model.log_probs(forced.outputs[own]).exp()[:5]  # a sixth can only be the end
        chances[:, [PAD, START, UNKNOWN]] = chances[0, END] = 0
        drawn = chances.gather(1, forced.targets[own][:5, None])[:, 0] / chances.sum(1)
        assert torch.allclose(drawn.log().sum(), total, atol=1e-4)


@every_model
def test_half_precision_gives_the_same_gradients(name, settings):
    gradients = []
    for dtype in (torch.float32, torch.bfloat16):
        model, captions = tiny_model(name, **settings).requires_grad_(), Captions.of(WORDS)
        with autocast(torch.device("cpu"), dtype):
            encoding = model.encode_features(batch(VIDEOS[:2]))
            loss = model.loss(encoding, captions, model.teacher_force(encoding, captions), 0.1)
        loss.backward()
        gradients.append(
            torch.cat([p.grad.flatten() for p in model.parameters() if p.grad is not None])
        )
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99
