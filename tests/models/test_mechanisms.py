"""What defines each compared system."""

from itertools import product
from pathlib import Path

import pytest
import torch

from support.models import SHAPES, batch, random_video, tiny_job, tiny_model, training_clips
from vidcap.config.sections import DecodeParams
from vidcap.models.base import Captions
from vidcap.models.fgm import best_chain
from vidcap.models.gru_rcn import ConvolutionalGru
from vidcap.models.streams import StreamShape, join
from vidcap.systems.trace import trace
from vidcap.systems.trained import TrainedModel
from vidcap.text.vocabulary import END, SPECIALS, START, Vocabulary
from vidcap.training.experiment import train_experiment
from vidcap.training.job import TrainingData
from vidcap.training.model_folder import ModelFolder

VIDEO, OTHER = random_video(0, 4, 4), random_video(1, 4, 4)
BACKWARDS = [stream[::-1] for stream in VIDEO]
CAPTION = Captions.of(torch.tensor([[[4, 5, END]]]))


def first_step(model, video):
    encoding = model.encode_features(batch([video]))
    return model.step(encoding, model.start(encoding), torch.tensor([[START]]))


def first_word(model, video):
    return model.log_probs(first_step(model, video).output).exp()


def loss(model):
    encoding = model.encode_features(batch([VIDEO]))
    return float(model.loss(encoding, CAPTION, model.teacher_force(encoding, CAPTION), 0.0))


def test_mean_pool_ignores_order_and_only_its_second_lstm_sees_the_video():
    model = tiny_model("mean_pool")
    assert torch.allclose(first_word(model, VIDEO), first_word(model, BACKWARDS), atol=1e-6)
    (lower, upper), (other_lower, other_upper) = (
        first_step(model, v).state for v in (VIDEO, OTHER)
    )
    assert torch.equal(lower[0], other_lower[0]) and not torch.allclose(upper[0], other_upper[0])


def test_s2vt_is_one_unrolled_stack_for_each_stream_with_late_fusion():
    model = tiny_model("s2vt", mix=[3, 1])
    each = []
    for member, stream in zip(model.members, model.standardised(batch([VIDEO])), strict=True):
        frames, word = member.frames(stream.frames()), member.embedding.weight[START]
        lower, _ = member.lower(torch.cat([frames, torch.zeros(1, 1, 12)], 1))
        words = torch.zeros(1, 5, 13)
        words[0, 4] = torch.cat([word, torch.ones(1)])
        upper, _ = member.upper(torch.cat([lower, words], -1))
        each.append(member.output(upper[:, 4:]).softmax(-1))
    assert torch.allclose(first_word(model, VIDEO), 0.75 * each[0] + 0.25 * each[1], atol=1e-6)
    assert torch.allclose(first_word(model, [VIDEO[0], VIDEO[1][:0]]), each[0], atol=1e-6)


def test_sa_is_penalised_for_frames_that_it_neglects():
    model = tiny_model("sa", coverage=2)
    looks = model.teacher_force(model.encode_features(batch([VIDEO])), CAPTION).attention
    received = sum(look.frames[0] for look in looks)
    penalty = loss(model) - loss(tiny_model("sa", coverage=0))
    assert penalty == pytest.approx(2 * float(((1 - received) ** 2).mean()), rel=1e-3)


def test_lstm_e_adds_the_distance_between_video_and_sentence():
    model = tiny_model("lstm_e", coherence=0.7)
    distance = (
        (model.encode_features(batch([VIDEO])) - model.embedding.weight[[4, 5]].sum(0))
        .square()
        .mean()
    )
    assert loss(model) == pytest.approx(
        0.3 * float(distance) + 0.7 * loss(tiny_model("lstm_e", coherence=1))
    )


def test_lstm_e_starts_out_remembering_the_video():
    model = tiny_model("lstm_e")
    encoding = model.encode_features(batch([VIDEO, OTHER]))
    state = first = model.start(encoding)
    for word in (START, 4, 5, 6, 7):
        _, state, _ = model.step(encoding, state, torch.full((2, 1), word))
    at_first, at_last = ((cells[0] - cells[1]).norm() for _, cells in (first, state))
    assert at_last > at_first / 2


def test_p_rnns_gru_sees_only_words_and_its_softmax_is_the_embedding():
    model = tiny_model("p_rnn")
    one, other = first_step(model, VIDEO), first_step(model, OTHER)
    assert torch.equal(one.state, other.state) and not torch.allclose(one.output, other.output)
    assert len(one.attention.frames) == 2 and model.output.weight is model.embedding.weight


def test_p_rnns_attention_uses_the_scaled_tanh():
    model = tiny_model("p_rnn", sharpen=3)
    attend, memory = model.attention[0], model.encode_features(batch([VIDEO]))[0]
    query = torch.randn(1, 1, attend.query.in_features)
    scores = attend.score(1.7159 * torch.tanh(2 / 3 * (memory.keys + attend.query(query))))
    assert torch.allclose(attend(memory, query)[1][0, 0], scores[0, :, 0].softmax(0), atol=1e-6)


def test_hrne_encodes_each_chunk_on_its_own():
    model = tiny_model("hrne", chunk=2)
    changed = [stream.copy() for stream in VIDEO]
    changed[0][1] += 1
    (before, _), (after, _) = (
        model.chunks(model.standardised(batch([v]))) for v in (VIDEO, changed)
    )
    assert not torch.allclose(before[0, 0], after[0, 0]) and torch.equal(before[0, 1], after[0, 1])
    assert first_step(model, VIDEO).attention.frames[0].shape[-1] == 2


def test_gru_rcns_gru_follows_its_equations_over_a_grid():
    torch.manual_seed(0)
    gru, maps = ConvolutionalGru(StreamShape(3, regions=9), 2), torch.randn(1, 2, 9, 3)
    (w_z, w_r, w), (b_z, b_r, b) = gru.inputs.weight.chunk(3), gru.inputs.bias.chunk(3)
    (u_z, u_r), h = gru.gates.weight.chunk(2), torch.zeros(1, 2, 3, 3)

    def conv(x, weight, bias=None):
        return torch.conv2d(x, weight, bias, padding=1)

    for x in maps[0].mT.reshape(2, 1, 3, 3, 3):
        z, r = (
            (conv(x, w_z, b_z) + conv(h, u_z)).sigmoid(),
            (conv(x, w_r, b_r) + conv(h, u_r)).sigmoid(),
        )
        h = (1 - z) * h + z * (conv(x, w, b) + conv(r * h, gru.candidate.weight)).tanh()
    assert torch.allclose(gru(maps, torch.ones(1, 2, dtype=bool)), h.mean((2, 3)), atol=1e-6)


def test_maams_memory_steers_its_attention_and_locations_come_from_the_past():
    model = tiny_model("maam", sharpen=3)
    one, other = (model.encode_features(batch([video])) for video in (VIDEO, OTHER))
    assert torch.allclose(model.regions(one)[0, 0], torch.full((4,), 0.25))
    assert not torch.allclose(model.regions(one)[0, 1], model.regions(other)[0, 1])
    (h, c), *decoder = state = first_step(model, VIDEO).state
    looks = [
        model.step(one, s, torch.tensor([[4]])).attention.frames[0]
        for s in (state, ((-h, c), *decoder))
    ]
    assert not torch.allclose(*looks)


def test_the_transformer_tells_times_and_regions_apart():
    model = tiny_model("transformer", shapes=SHAPES[:1], sharpen=2)
    for moved in (VIDEO[0][::-1], VIDEO[0][:, ::-1]):
        assert not torch.allclose(
            first_word(model, VIDEO[:1]), first_word(model, [moved]), atol=1e-4
        )


def test_fgms_inference_equals_brute_force():
    torch.manual_seed(0)
    sizes = (3, 4, 2, 3)
    unary, pairs = (
        [torch.randn(5, n) for n in sizes],
        [2 * torch.randn(sizes[r : r + 2]) for r in range(3)],
    )
    for video, found in enumerate(torch.stack(best_chain(unary, pairs), 1).tolist()):
        totals = {
            v: sum(unary[r][video, v[r]] for r in range(4))
            + sum(pairs[r][v[r], v[r + 1]] for r in range(3))
            for v in product(*map(range, sizes))
        }
        assert tuple(found) == max(totals, key=totals.get)


def captions_after_training(job, folder):
    train_experiment(job, folder)
    decoder, data = (
        TrainedModel(ModelFolder(folder), [1], DecodeParams(no_repeat_ngram=1)),
        TrainingData(job),
    )
    return [beam[0].text for beam in decoder.rank(training_clips(data))]


def test_fgm_fills_its_template(tmp_path):
    said = [
        "a man is playing a guitar on a stage",
        "a dog is running",
        "a cat is sitting in a box",
        "a woman is cutting an onion",
    ]
    captions = {f"v{video}": (f"{text} and more",) for video, text in enumerate(said)}
    job = tiny_job(tmp_path, "fgm").model_copy(update={"train_captions": captions})
    assert captions_after_training(job, tmp_path / "model") == said


def test_most_common(tmp_path):
    assert (
        captions_after_training(tiny_job(tmp_path, "most_common", videos=5), tmp_path / "model")
        == ["a dog runs"] * 5
    )


@pytest.mark.parametrize(("name", "lengths"), [("hrne", [2, 2, 1]), ("gru_rcn", [2, 3])])
def test_attention_over_chunks_is_traced_to_their_frames(name, lengths):
    model, video = tiny_model(name), random_video(0, 5, 5)
    vocabulary = Vocabulary([*SPECIALS, "a"])
    slots = first_step(model, video).attention.frames[0][0, 0].numpy()
    traced = trace(model, batch([video]), vocabulary.encode(["a"]), 5)
    assert traced.frames[0] == pytest.approx((slots / lengths).repeat(lengths), abs=1e-6)


def test_joined_streams_line_up_in_time():
    long, short = torch.arange(4.0).view(1, 4, 1), torch.tensor([10.0, 20, 99]).view(1, 3, 1)
    values, _ = join(
        [(long, torch.ones(1, 4, dtype=bool)), (short, torch.tensor([[True, True, False]]))]
    )
    assert values[0].tolist() == [[0, 10], [1, 10], [2, 20], [3, 20]]


def test_a_users_own_model(tmp_path):
    Path("my_models.py").write_text(
        "from vidcap.models.mean_pool import MeanPool\n"
        "class Louder(MeanPool):\n"
        "    def __init__(self, settings, shapes, words):\n"
        "        super().__init__(settings, shapes, words)\n"
        "        self.gain = settings.gain\n"
        "    def encode(self, streams):\n"
        "        return self.gain * super().encode(streams)\n"
    )
    job = tiny_job(tmp_path, "my_models:Louder", {"gain": 0}, epochs=5)
    assert len(set(captions_after_training(job, tmp_path / "model"))) == 1
