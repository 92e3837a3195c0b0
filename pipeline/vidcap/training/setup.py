"""A model and its optimiser, as they are before the first epoch."""

import torch
from torch import nn

from vidcap.models.base import CaptionModel
from vidcap.models.caption_memory import memory_of
from vidcap.models.fitted import FittedModel
from vidcap.models.streams import join_means
from vidcap.support.errors import VidcapError
from vidcap.support.progress import note
from vidcap.text.glove import read_glove
from vidcap.training.features import channel_statistics, in_groups
from vidcap.training.job import TrainingData
from vidcap.training.model_folder import model_of
from vidcap.training.retrieval_index import memory_contents
from vidcap.training.warm_start import start_from


@torch.no_grad()
def new_model(data: TrainingData, seed: int) -> CaptionModel:
    torch.manual_seed(seed)
    model = model_of(data.card, len(data.tokenizer))
    model.require_trainable()
    model.use_tokenizer(data.tokenizer)
    for standardise, store in zip(model.standardise, data.stores, strict=True):
        standardise.set(*channel_statistics(store, data.ids))
    _set_word_biases(model, data)
    if data.job.word_vectors:
        _set_word_vectors(model, data)
    if data.job.init:
        start_from(data.job.init, model, data.card, len(data.tokenizer))
    if memory := memory_of(model):
        standardise = model.standardise[0]
        groups = in_groups(data.stores[:1], data.ids, torch.device("cpu"))
        means = torch.cat([standardise.centred_mean(standardise(stream)) for (stream,) in groups])
        memory.fill(memory_contents(data, means))
    if isinstance(model, FittedModel):
        groups = in_groups(data.stores, data.ids, torch.device("cpu"))
        means = torch.cat([join_means(model.standardised(streams)) for streams in groups])
        model.fit(means, data.sentences, data.tokenizer)
    return model


def _set_word_biases(model: CaptionModel, data: TrainingData) -> None:
    """Else the first steps saturate the hidden units, only to say which words are common."""
    for bias in model.word_biases():
        token_ids = torch.tensor([id for video in data.encoded for ids in video for id in ids])
        counts = 1 + token_ids.bincount(minlength=len(bias))
        bias.copy_((counts / counts.sum()).log())


def _set_word_vectors(model: CaptionModel, data: TrainingData) -> None:
    """Words that the file lacks start at random, on the scale of the others. All go on learning."""
    words = data.tokenizer.tokens
    tables = [
        m for m in model.modules() if isinstance(m, nn.Embedding) and len(m.weight) == len(words)
    ]
    if not tables or data.job.word_vectors is None:
        raise VidcapError(f"{data.job.model.name} has no word embedding to put GloVe in")
    vectors = read_glove(data.job.word_vectors, words, tables[0].embedding_dim)
    token_ids = [number for number, word in enumerate(words) if word in vectors]
    known = torch.stack([torch.from_numpy(vectors[words[token_id]]) for token_id in token_ids])
    for table in tables:
        table.weight.normal_(std=float(known.std()))[token_ids] = known
    note(f"GloVe has {len(token_ids)} of the {len(words)} words")
