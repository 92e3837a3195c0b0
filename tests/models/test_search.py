from itertools import product

import pytest
import torch

from support.models import as_clips, batch, random_video, tiny_job, tiny_model
from vidcap.config.sections import DecodeParams
from vidcap.decoding.beam import beam_search
from vidcap.decoding.ensemble import Ensemble
from vidcap.models.base import Captions, draw
from vidcap.models.sampling import sample
from vidcap.systems.trained import TrainedModel
from vidcap.text.vocabulary import END, PAD, START, UNKNOWN
from vidcap.training.experiment import train_experiment
from vidcap.training.model_folder import ModelFolder

VIDEOS = [random_video(seed, 2 + seed) for seed in range(3)]


def word_probabilities(model, video, words):
    forced = model.teacher_force(
        model.encode_features(batch([video])), Captions.of(torch.tensor([[[*words, END]]]))
    )
    return model.log_probs(forced.outputs).gather(1, forced.targets[:, None]).exp()


@pytest.mark.parametrize("name", ["mam_rnn", "ma_lstm", "transformer"])
@pytest.mark.parametrize("penalty", [0, 1])
def test_a_wide_beam_equals_brute_force(name, penalty):
    model = tiny_model(name, words=7, sharpen=2)
    every = [list(words) for length in (1, 2, 3) for words in product((4, 5, 6), repeat=length)]
    options = DecodeParams(beam=64, max_words=3, length_penalty=penalty)
    for video, beam in zip(
        VIDEOS, beam_search(model, model.encode_features(batch(VIDEOS)), options), strict=True
    ):
        scores = [
            float(word_probabilities(model, video, w).log().sum()) / (len(w) + 1) ** penalty
            for w in every
        ]
        assert beam[0].token_ids == every[scores.index(max(scores))]
        assert [h.score for h in beam] == pytest.approx(sorted(scores, reverse=True), abs=1e-3)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_repeated_ngrams_are_banned(size):
    model = tiny_model("mean_pool")
    model.output.bias[END] = -20

    def repeats(options):
        ((found, *_),) = beam_search(model, model.encode_features(batch(VIDEOS[:1])), options)
        grams = list(zip(*(found.token_ids[at:] for at in range(size)), strict=False))
        return len(grams) - len(set(grams))

    assert repeats(DecodeParams(max_words=12)) > 0
    assert repeats(DecodeParams(max_words=12, no_repeat_ngram=size)) == 0


def test_an_ensemble_averages_probabilities():
    members = [tiny_model("ma_lstm"), tiny_model("transformer")]
    mean = sum(word_probabilities(member, VIDEOS[0], [4, 5]) for member in members) / 2
    assert torch.allclose(word_probabilities(Ensemble(members), VIDEOS[0], [4, 5]), mean, atol=1e-6)


def test_draws_follow_the_distribution():
    torch.manual_seed(0)
    chances = torch.tensor([0, 0.2, 0, 0.8, 0])
    shares = draw(chances.log().expand(20_000, 5)).bincount(minlength=5) / 20_000
    assert torch.allclose(shares, chances, atol=0.01) and (shares[chances == 0] == 0).all()


def test_samples_follow_the_models_first_word():
    model = tiny_model("ma_lstm", sharpen=2)
    encoding = model.encode_features(batch(VIDEOS[:1]))
    output, _, _ = model.step(encoding, model.start(encoding), torch.tensor([[START]]))
    chances = model.log_probs(output)[0, 0].exp()
    chances[[PAD, START, UNKNOWN, END]] = 0
    torch.manual_seed(0)
    first_words = sample(model, encoding, 4000, max_words=2)[0][0, :, 0]
    shares = first_words.bincount(minlength=len(chances)) / 4000
    assert torch.allclose(shares, chances / chances.sum(), atol=0.03)


def test_the_chances_of_all_samples_add_up_to_one():
    model = tiny_model("ma_lstm", sharpen=2)
    words, totals = sample(model, model.encode_features(batch(VIDEOS[:1])), 4000, max_words=1)
    chances = dict(zip(words[0, :, 0].tolist(), totals[0].exp().tolist(), strict=True))
    assert sum(chances.values()) == pytest.approx(1, abs=0.005)


def test_consensus_prefers_what_most_samples_agree_with(tmp_path):
    """The likeliest caption is an outlier; three less likely ones share their words."""
    agreeing = [f"a dog runs across the {place}" for place in ("park", "road", "yard")]
    own = ("hello",) * 3 + (*agreeing, *agreeing)
    captions = {"v0": own, "v1": ("men sing",), "v2": ("cats sit",), "v3": ("fish swim",)}
    job = tiny_job(tmp_path, "mean_pool", epochs=80, min_count=1, captions_per_video=9)
    job = job.model_copy(update={"train_captions": captions, "val_captions": {"v0": own}})
    train_experiment(job, tmp_path / "model")  # one validation video scores 0, so the last is kept

    def best(videos, **options):
        decoder = TrainedModel(
            ModelFolder(tmp_path / "model"), [1], DecodeParams(beam=4, **options)
        )
        return decoder.rank(as_clips(videos))[-1][0]

    video = random_video(0, 3, 3)
    assert best([video]).text == "hello"
    assert best([video], consensus=64).text in agreeing
    assert best([VIDEOS[2], video], consensus=64) == best([video], consensus=64)
