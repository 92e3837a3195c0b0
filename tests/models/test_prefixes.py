"""Captions that begin alike share rows, and no result shows it."""

from collections import Counter

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from support.models import batch, random_video, tiny_model
from vidcap.models.base import Captions
from vidcap.models.search import sample
from vidcap.text.vocabulary import END, PAD, START, UNKNOWN
from vidcap.training.batches import Group, padded_captions

MODEL = tiny_model("ma_lstm", sharpen=2)
caption = st.lists(st.integers(4, 6), min_size=1, max_size=4).map(lambda words: [*words, END])


@given(st.lists(st.lists(caption, min_size=1, max_size=6), min_size=1, max_size=3))
def test_each_prefix_is_computed_once_and_gives_what_it_gives_alone(videos):
    groups = [Group(at, sorted(own, key=len, reverse=True)) for at, own in enumerate(videos)]
    features = [random_video(at) for at in range(len(videos))]
    captions = padded_captions(groups, torch.device("cpu"))
    forced = MODEL.force(MODEL.watch(batch(features)), captions)
    prefixes = {(g.video, *c[:at]) for g in groups for c in g.captions for at in range(len(c))}
    assert len(forced.distinct) == len(prefixes)
    for group in groups:
        encoding = MODEL.watch(batch([features[group.video]]))
        for row, words in enumerate(group.captions):
            alone = MODEL.force(encoding, Captions.of(torch.tensor([[words]])))
            own = forced.captions == group.video * captions.words.shape[1] + row
            assert forced.targets[own].tolist() == words
            torch.testing.assert_close(forced.outputs[own], alone.outputs)
            for among, single in zip(forced.attention, alone.attention, strict=False):
                torch.testing.assert_close(among.streams[group.video, row], single.streams[0, 0])


@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_the_losses_are_torchs_cross_entropy(smoothing):
    words = torch.tensor([[[4, 5, END], [4, 6, END], [4, END, PAD]]])
    forced = MODEL.force(MODEL.watch(batch([random_video(0)])), Captions.of(words))
    expected = F.cross_entropy(
        MODEL.logits(forced.outputs), forced.targets, reduction="none", label_smoothing=smoothing
    )
    torch.testing.assert_close(forced.losses(MODEL.logits(forced.distinct), smoothing), expected)


def test_samples_that_share_a_row_are_drawn_apart():
    encoding = MODEL.watch(batch([random_video(0)]))
    output, _, _ = MODEL.step(encoding, MODEL.start(encoding), torch.tensor([[START]]))
    chances = MODEL.log_probs(output)[0, 0].exp()
    chances[[PAD, START, UNKNOWN, END]] = 0
    torch.manual_seed(0)
    drawn = Counter(sample(MODEL, encoding, 4000, max_words=2)[0][0, :, 0].tolist())
    shares = [drawn[word] / 4000 for word in range(len(chances))]
    assert shares == pytest.approx((chances / chances.sum()).tolist(), abs=0.03)


def test_the_chances_of_all_samples_add_up_to_one():
    torch.manual_seed(0)
    words, totals = sample(MODEL, MODEL.watch(batch([random_video(0)])), 4000, max_words=1)
    chances = dict(zip(words[0, :, 0].tolist(), totals[0].exp().tolist(), strict=True))
    assert sum(chances.values()) == pytest.approx(1, abs=0.005)
