"""Two baselines that any captioner should clear."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain

from torch import Tensor
from torch.nn import functional as F

from vidcap.models.fitted import FittedModel, Sentences, padded_token_ids
from vidcap.models.streams import Stream, join_means
from vidcap.text.vocabulary import Vocabulary


def _commonest(sentences: Iterable[Sequence[str]]) -> Sequence[str]:
    return Counter(map(tuple, sentences)).most_common(1)[0][0]


class MostCommon(FittedModel):
    """The commonest training caption, whatever the video."""

    sentence: Tensor

    def fit(self, videos: Tensor, captions: Sequence[Sentences], vocabulary: Vocabulary) -> None:
        commonest = _commonest(chain.from_iterable(captions))
        self.keep(sentence=padded_token_ids([commonest], vocabulary))

    def encode(self, streams: Sequence[Stream]) -> Tensor:
        return self.sentence.expand(len(streams[0].mask), -1)

    def held_captions(self) -> str:
        return "1 of the training captions, the commonest"


class Nearest(FittedModel):
    """The commonest caption of the training video that is nearest by cosine."""

    videos: Tensor
    sentences: Tensor

    def fit(self, videos: Tensor, captions: Sequence[Sentences], vocabulary: Vocabulary) -> None:
        sentences = padded_token_ids([*map(_commonest, captions)], vocabulary)
        self.keep(videos=F.normalize(videos), sentences=sentences)

    def encode(self, streams: Sequence[Stream]) -> Tensor:
        return self.sentences[(join_means(streams) @ self.videos.T).argmax(1)]

    def held_captions(self) -> str:
        return f"{len(self.sentences):,} of the training captions, one for each clip"
