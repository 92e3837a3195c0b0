"""How retrieved captions steer a decoder: towards their words, and along their phrases."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidcap.models.caption_memory import Retrieved
from vidcap.text.vocabulary import PAD, START

HISTORY = 2  # words, so that the longest phrase is a trigram

_SMOOTHING = 0.1  # the share of all captions in a video's distribution of words
_UNSEEN = 1e-6


class Phrases(NamedTuple):
    """Every word of each video's retrieved captions, with the words that stood before it."""

    token_ids: Tensor  # (videos, words)
    histories: Tensor  # (videos, words, HISTORY), the nearest first
    shares: Tensor  # (videos, words)
    topic: Tensor  # (videos, vocabulary): the log of how much likelier a word is than usual

    @classmethod
    def of(cls, retrieved: Retrieved, usual_shares: Tensor) -> "Phrases":
        counts = retrieved.word_counts(len(usual_shares))
        topic = (_SMOOTHING + F.normalize(counts, p=1) / usual_shares).log()
        shares = (retrieved.shares[..., None] * (retrieved.token_ids != PAD)).flatten(1)
        # Most of the table is padding, so the real words are moved to its front.
        real = (shares > 0).int()
        kept = real.argsort(dim=1, descending=True, stable=True)[:, : int(real.sum(1).max())]
        return cls(
            retrieved.token_ids.flatten(1).gather(1, kept),
            histories_of(retrieved.token_ids).flatten(1, 2).take_along_dim(kept[..., None], 1),
            shares.gather(1, kept),
            topic,
        )

    def followers(self, histories: Tensor) -> Tensor:
        """(videos, rows, HISTORY, vocabulary): each word's share after the last 1, 2... words."""
        is_same = histories[..., None] == self.histories.transpose(1, 2)[:, None]
        shares = is_same.cumprod(2, dtype=self.shares.dtype) * self.shares[:, None, None]
        counts = shares.new_zeros(*shares.shape[:3], self.topic.shape[1])
        return counts.scatter_add_(3, self.token_ids[:, None, None].expand_as(shares), shares)


def histories_of(token_ids: Tensor) -> Tensor:
    """(..., length, HISTORY): the words before each word, the nearest first."""
    before = F.pad(token_ids, (HISTORY, 0), value=START)[..., :-1]
    return before.unfold(-1, HISTORY, 1).flip(-1)


class Steering(nn.Module):
    """The decoder's output says, for each word, how far to trust what was retrieved."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gates = nn.Linear(width, 2 + HISTORY)
        self.evidence = nn.Parameter(torch.full((HISTORY,), 0.5))
        nn.init.zeros_(self.gates.weight)
        nn.init.ones_(self.gates.bias)

    def forward(
        self, logits: Tensor, outputs: Tensor, histories: Tensor, phrases: Phrases
    ) -> Tensor:
        """(videos, rows, vocabulary) log probabilities."""
        # The outputs are scaled to length 1, so that the gates learn no faster than the rest.
        gates = self.gates(F.normalize(outputs, dim=-1)).to(logits.dtype)
        topic_gate, decoder_gate, phrase_gates = gates.split([1, 1, HISTORY], -1)
        of_decoder = (logits + topic_gate * phrases.topic[:, None]).softmax(-1)

        # A history that was retrieved often is good evidence of what follows it.
        followers = phrases.followers(histories)
        seen = followers.sum(-1)
        phrase_gates = phrase_gates + self.evidence * (seen + _UNSEEN).log()
        mix = torch.cat([decoder_gate, phrase_gates.masked_fill(seen == 0, -torch.inf)], -1)
        decoder_share, phrase_shares = mix.softmax(-1).split([1, HISTORY], -1)
        of_phrases = (followers * (phrase_shares / seen.clamp(min=1e-20))[..., None]).sum(2)
        return torch.log((decoder_share * of_decoder + of_phrases).clamp(min=1e-30))
