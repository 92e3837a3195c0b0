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
from vidcap.training.retrieval_index import memory_contents
from vidcap.training.warm_start import start_from


@torch.no_grad()
def new_model(data: TrainingData, seed: int) -> CaptionModel:
    torch.manual_seed(seed)
    model = data.card.build(len(data.tokenizer))
    model.require_trainable()
    model.use_tokenizer(data.tokenizer)
    for standardise, store in zip(model.standardise, data.stores, strict=True):
        standardise.set(*channel_statistics(store, data.ids))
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


def new_optimiser(model: CaptionModel, weight_decay: float) -> torch.optim.AdamW:
    """Each group of parameters has a `scale`, by which the loop multiplies the learning rate."""
    scales = model.learning_rate_scales()
    by_scale: dict[float, list[nn.Parameter]] = {}
    for parameter in model.parameters():
        if parameter.requires_grad:
            by_scale.setdefault(scales.get(parameter, 1.0), []).append(parameter)
    groups = [{"params": parameters, "scale": scale} for scale, parameters in by_scale.items()]
    return torch.optim.AdamW(groups, weight_decay=weight_decay, fused=True)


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
