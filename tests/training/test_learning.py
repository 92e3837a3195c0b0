"""What lets every model hear the video, and not only learn the language."""

from pathlib import Path

import pytest
import torch

from support.models import NEURAL, tiny_job, tiny_model
from vidcap.models.base import Captions
from vidcap.models.streams import Stream, StreamShape
from vidcap.text.vocabulary import END
from vidcap.training.job import TrainingData
from vidcap.training.optimiser import new_optimiser, update
from vidcap.training.setup import new_model

SIZES = {"hidden_size": 64, "embedding_size": 64}


@pytest.mark.parametrize("name", ["m_lstm", "lstm_e", "s2vt", "maam"])
def test_an_untrained_model_still_tells_videos_apart_at_the_eighth_word(name):
    """With torch's own first weights, this spread is about 0.001 for m_lstm and s2vt."""
    memory = {"memory_size": 64} if name == "maam" else {}
    model = tiny_model(name, shapes=[StreamShape(256)], **SIZES, **memory)
    videos = torch.randn(32, 1, 1, 256).expand(-1, 8, -1, -1)
    encoding = model.encode_features([Stream(videos, torch.ones(32, 8, dtype=torch.bool))])
    words = torch.tensor([4, 5, 6, 7, 8, 4, 5, END]).expand(32, 1, -1)
    forced = model.teacher_force(encoding, Captions.of(words))
    assert forced.outputs[forced.targets == END].std(0).mean() > 0.1


@pytest.mark.parametrize("rate", [1e-2, 1e-5])
def test_the_weights_of_wide_features_move_no_faster_than_their_limit(rate):
    """Adam's first step moves every weight by the learning rate."""
    model = tiny_model("p_rnn", shapes=[StreamShape(1000)]).requires_grad_()
    weight = model.multimodal.weight
    before, weight.grad = weight.detach().clone(), torch.ones_like(weight)
    update(model, new_optimiser(model, 0.0), rate)
    of_video, of_words = (before - weight.detach()).tensor_split([1000], 1)
    assert torch.allclose(of_video, torch.tensor(min(rate, 0.25 / 1000)), rtol=1e-2)
    assert torch.allclose(of_words, torch.tensor(rate), rtol=1e-2)


@pytest.mark.parametrize("name", [name for name in NEURAL if name != "language_model"])
def test_a_new_model_knows_how_common_each_word_is(name):
    data = TrainingData(tiny_job(Path(), name))
    (bias, *_), tokens = new_model(data, 1).word_biases(), data.tokenizer.tokens
    # Each count has one added: "a" is there 8 times, and "mat" twice.
    assert (bias[tokens.index("a")] - bias[tokens.index("mat")]).exp().item() == pytest.approx(3)
