"""Retrieval, the pretrained decoder, and starting from a trained model."""

import shutil
from collections import Counter
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

from support.models import SENTENCES, tiny_job, training_clips
from support.pretrained import tiny_language_model
from vidcap import VidcapError
from vidcap.config.sections import DecodeParams
from vidcap.models.base import Captions
from vidcap.models.caption_memory import CaptionMemory, Contents, Retrieved
from vidcap.models.retrieved_words import Phrases
from vidcap.planning.extra_text import without_clips_of
from vidcap.reading.clips import Clip
from vidcap.reading.extra_text import read_lines
from vidcap.systems.trained import TrainedModel
from vidcap.text.agreement import agreement, most_typical_first, weighted_agreement
from vidcap.text.cider import Cider
from vidcap.text.vocabulary import END, PAD, START
from vidcap.training.experiment import train_experiment
from vidcap.training.features import load
from vidcap.training.job import TrainingData
from vidcap.training.model_folder import ModelFolder
from vidcap.training.setup import new_model

FREQUENCIES = Cider([[sentence.split()] for sentence in SENTENCES]).frequencies


def filled_memory(captions, videos, texts=None, clips=4):
    memory = CaptionMemory(clips, vocabulary_size=40)
    memory.fill(Contents(captions, videos, texts, FREQUENCIES))
    return memory.eval()


def heaviest_words(retrieved):
    return retrieved.token_ids[
        torch.arange(len(retrieved.token_ids)), retrieved.shares.argmax(1), 0
    ]


def test_a_clip_finds_itself_except_in_training():
    videos = torch.randn(12, 8, generator=torch.Generator().manual_seed(0))
    memory = filled_memory([[[4 + clip, END]] for clip in range(12)], videos)
    assert heaviest_words(memory.search(videos)).tolist() == list(range(4, 16))
    retrieved = memory.train().search(videos)
    assert retrieved.word_counts(40)[:, 4:16].diagonal().sum() == 0
    assert retrieved.shares.sum(1).tolist() == pytest.approx([1] * 12)


@pytest.mark.parametrize("extra_is_relevant", [False, True])
def test_extra_text_counts_only_where_it_foretells_the_training_captions(extra_is_relevant):
    """Each video lies near its topic. Either the extra clips or other training clips share it."""
    random = torch.Generator().manual_seed(0)
    topics = torch.randn(16, 32, generator=random)
    own = torch.arange(16) % (16 if extra_is_relevant else 4)
    videos = topics[own] + 0.5 * torch.randn(16, 32, generator=random)
    texts = topics[own] + 0.5 * torch.randn(16, 32, generator=random)
    extra = [[[4 + topic if extra_is_relevant else 20 + topic, END]] for topic in range(16)]
    captions = [[[4 + int(topic), END]] for topic in own]
    memory = filled_memory([*captions, *extra], videos, torch.cat([texts, topics]))
    assert heaviest_words(memory.train().search(videos)).tolist() == (4 + own).tolist()


def test_followers_are_the_counts_of_bigrams_and_trigrams():
    captions, shares = [[4, 5, 6, END], [7, 5, 4, END], [4, 5, END, PAD]], [0.5, 0.3, 0.2]
    retrieved = Retrieved(torch.tensor([captions]), torch.tensor([shares]))
    phrases = Phrases.of(retrieved, torch.full((8,), 1 / 8))
    for history in ([5, 4], [5, 7], [START, START], [4, START], [6, 6]):
        for order, ours in enumerate(phrases.followers(torch.tensor([[history]]))[0, 0], 1):
            right = Counter()
            for caption, share in zip(captions, shares, strict=True):
                words = [START, START, *(word for word in caption if word != PAD)]
                for at in range(2, len(words)):
                    right[words[at]] += share * (words[at - order : at][::-1] == history[:order])
            assert ours.tolist() == pytest.approx([right[word] for word in range(8)])


def test_weighted_agreement_is_agreement_with_repeated_captions():
    candidates, others = ["a cat runs", "the man sits"], SENTENCES[:3]
    repeated = [others[0], others[0], others[1], others[2]]
    ours = weighted_agreement(candidates, others, [0.5, 0.25, 0.25], FREQUENCIES)
    assert ours == pytest.approx(agreement(candidates, repeated, FREQUENCIES))


def test_the_most_typical_caption_comes_first():
    clip = ["look at this", "a dog runs fast", "one dog runs home", "a dog runs home"]
    orders = most_typical_first([[text.split() for text in clip], [["a", "cat"]]])
    assert (orders[0][0], orders[0][-1], orders[1]) == (3, 0, [0])


def test_extra_text_loses_the_data_sets_clips_and_keeps_coincidences():
    clips = [Clip("v1", ("A man talks", "he sings", "a song"), "test"), Clip("v2", ("hi",), "val")]
    extra = [
        Clip("v1", ("other words",), "train"),
        Clip("copy", ("a man talks", "he sings", "a tune"), "train"),
        Clip("", ("HI",), "train"),
        Clip("another", ("a man talks", "the news", "a studio"), "train"),
    ]
    assert without_clips_of(extra, clips) == [extra[-1].captions]


def test_a_file_of_lines_as_people_save_it(tmp_path):
    path = tmp_path / "lines.txt"
    path.write_bytes("\ufeffa  dog\r\n\r\n a café \r\na dog".encode())
    assert [clip.captions for clip in read_lines(path)] == [("a dog",), ("a café",)]
    with pytest.raises(VidcapError, match="For a table"):
        read_lines(path.rename(tmp_path / "lines.CSV"))


def test_with_a_memory_stepping_equals_teacher_forcing(tmp_path):
    data = TrainingData(tiny_job(tmp_path, "language_model"))
    model = new_model(data, 1).eval().requires_grad_(False)
    encoding = model.encode_features(load(data.stores, data.ids[1:2], torch.device("cpu")))
    caption = data.encoded[1][0]
    forced = model.teacher_force(encoding, Captions.of(torch.tensor([[caption]])))
    assert forced.outputs.exp().sum(1).tolist() == pytest.approx([1] * len(caption))
    state = model.start(encoding)
    for word, right in zip([START, *caption], forced.outputs, strict=False):
        output, state, _ = model.step(encoding, state, torch.tensor([[word]]))
        assert torch.allclose(output[0, 0], right, atol=1e-4)


def test_a_folder_holds_only_what_was_trained_and_knows_its_checkpoint(tmp_path):
    shutil.copytree(tiny_language_model(), "base")
    settings = {"checkpoint": "base"}
    train = {"epochs": 30, "seeds": [1, 2], "self_critical_epochs": 1, "weight_averaging": 0.5}
    job = tiny_job(tmp_path, "language_model", settings, **train)
    train_experiment(job, Path("model"))
    names = [name for name in load_file("model/seed-1.safetensors") if ".network." in name]
    assert names and all(".lora_" in name for name in names)

    def beams(**options):
        decoder = TrainedModel(ModelFolder("model"), [1, 2], DecodeParams(beam=3, **options))
        found = decoder.rank(training_clips(data))
        return [{caption.text: caption.score for caption in beam} for beam in found]

    data = TrainingData(job)
    assert [next(iter(beam)) for beam in beams()] == SENTENCES
    by_samples, by_retrieved = beams(consensus=8)[0], beams(retrieved_consensus=True)[0]
    by_both, right = beams(consensus=8, retrieved_consensus=True)[0], SENTENCES[0]
    assert by_both[right] == pytest.approx((by_samples[right] + by_retrieved[right]) / 2)

    shutil.copytree(tiny_language_model(spread=0.1), "base", dirs_exist_ok=True)
    with pytest.raises(VidcapError, match="not those that this model was trained on"):
        ModelFolder("model").model(1)


@pytest.mark.parametrize("name", ["sa", "language_model"])
def test_init_keeps_what_was_learned_and_adds_new_words(tmp_path, name):
    job = tiny_job(tmp_path, name, epochs=40)
    train_experiment(job, tmp_path / "first")
    captions = job.train_captions | {"v0": ("a zebra runs",) * 2}
    update = {"init": tmp_path / "first", "train_captions": captions}
    data, first = TrainingData(job.model_copy(update=update)), ModelFolder(tmp_path / "first")
    assert data.tokenizer.tokens[: len(first.tokenizer)] == first.tokenizer.tokens
    assert data.tokenizer.to_text(data.encoded[0][0]) == "a zebra runs"
    started = new_model(data, seed=2).state_dict()
    for key, tensor in first.model(1).state_dict().items():
        if not key.startswith("memory."):
            assert torch.equal(started[key][tuple(map(slice, tensor.shape))], tensor), key

    other_size = {"hidden_size": 8} if name == "sa" else {"rank": 2}
    misfit = tiny_job(tmp_path / "misfit", name, other_size).model_copy(update=update)
    with pytest.raises(VidcapError, match="does not fit this model"):
        new_model(TrainingData(misfit), seed=1)
