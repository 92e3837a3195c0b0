"""A captioner with no training: of the captions retrieved for a video, the one most agreed with."""

from collections.abc import Sequence

from torch import Tensor

from vidcap.catalog.models import RetrievalSettings
from vidcap.models.caption_memory import CaptionMemory
from vidcap.models.fitted import FittedModel, Sentences, padded_token_ids
from vidcap.models.streams import Stream, StreamShape
from vidcap.text.agreement import weighted_agreement
from vidcap.text.tokenizer import Tokenizer
from vidcap.text.vocabulary import Vocabulary


class Retrieval(FittedModel):
    def __init__(
        self, settings: RetrievalSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        super().__init__(settings, shapes, vocabulary_size)
        self.memory = CaptionMemory(settings.neighbours, vocabulary_size)

    def use_tokenizer(self, tokenizer: Tokenizer) -> None:
        self.tokenizer = tokenizer

    def fit(self, videos: Tensor, captions: Sequence[Sentences], vocabulary: Vocabulary) -> None:
        """Its memory is all that it has."""

    def encode(self, streams: Sequence[Stream]) -> Tensor:
        retrieved = self.memory.search(self.standardise[0].centred_mean(streams[0]))
        frequencies, chosen = self.memory.frequencies(), []
        for video in range(len(retrieved.token_ids)):
            texts, shares = retrieved.texts(video, self.tokenizer)
            best = weighted_agreement(texts, texts, shares, frequencies).round(6).argmax()
            chosen.append(self.tokenizer.split(texts[best]))
        return padded_token_ids(chosen, self.tokenizer).to(retrieved.token_ids.device)
