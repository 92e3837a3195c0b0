"""What a model that retrieves captions is given to retrieve from."""

import torch
from torch import Tensor

from vidcap.extraction.caption_embeddings import TextEncoder
from vidcap.models.caption_memory import CAPTIONS_PER_CLIP, Contents
from vidcap.support.errors import VidcapError
from vidcap.text.agreement import most_typical_first
from vidcap.text.cider import Cider
from vidcap.text.tokens import detokenize, words_and_end
from vidcap.training.job import TrainingData


def memory_contents(data: TrainingData, videos: Tensor) -> Contents:
    """The training captions and the extra text, and nothing else. `videos` are centred means."""
    job, tokenizer = data.job, data.tokenizer
    if job.extra_text and not job.image_text:
        raise VidcapError("extra_text needs a first stream whose backbone embeds captions")
    clips = [
        [words_and_end(caption) for caption in captions]
        for captions in (*job.train_captions.values(), *job.extra_text)
    ]
    texts = [
        [detokenize(clip[number][:-1]) for number in order[:CAPTIONS_PER_CLIP]]
        for clip, order in zip(clips, most_typical_first(clips), strict=True)
    ]
    embedded = None
    if job.image_text:
        embedded = torch.from_numpy(TextEncoder(job.image_text).embed([clip[0] for clip in texts]))
    limit = job.train.max_words + 1
    captions = [
        [tokenizer.encode(tokenizer.split(text))[:limit] for text in clip] for clip in texts
    ]
    return Contents(captions, videos, embedded, Cider(clips).frequencies)
