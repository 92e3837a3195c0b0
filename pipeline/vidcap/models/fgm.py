"""In the style of FGM (Thomason et al., COLING 2014): a chain of subject, verb, object and place.

The original's detectors and text corpora cannot be had. Here the unary potentials are ridge
classifiers on the video's mean feature, and the pairwise ones are counts in the training captions.
"""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from vidcap.catalog.models import FgmSettings
from vidcap.models.fitted import FittedModel, Sentences, padded_token_ids
from vidcap.models.streams import Stream, StreamShape, join_means
from vidcap.support.errors import VidcapError
from vidcap.text.roles import Phrase, roles
from vidcap.text.vocabulary import END, Vocabulary

_VALUES = (45, 218, 241, 12)  # the most that each variable has, as in the original
_RIDGE = 1.0
_LEAST_CONFIDENCE = 1e-3


class Fgm(FittedModel):
    def __init__(
        self, settings: FgmSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        super().__init__(settings, shapes, vocabulary_size)
        self.language_weight = settings.language_weight

    def fit(self, videos: Tensor, captions: Sequence[Sentences], vocabulary: Vocabulary) -> None:
        parsed = [
            (video, clause)
            for video, sentences in enumerate(captions)
            for clause in map(roles, sentences)
            if clause
        ]
        if not parsed:
            raise VidcapError("fgm found no English subject and verb in the training captions")
        owners = torch.tensor([video for video, _ in parsed])
        unit = F.normalize(videos)
        ridge = torch.linalg.solve(unit.T @ unit + _RIDGE * torch.eye(unit.shape[1]), unit.T)
        before = None
        for role, limit in enumerate(_VALUES):
            phrases, said = _values([clause[role] for _, clause in parsed], limit)
            counts = said.new_zeros(len(videos), len(phrases)).index_add_(0, owners, said)
            shares = F.normalize(counts, 1)  # of each video's captions
            prior = shares.mean(0)
            fitted = {"classifier": ridge @ (shares - prior), "prior": prior}
            if before is not None:
                fitted["pairs"] = F.normalize(before.T @ said + prior + 1e-6, 1).log()
            fitted["phrases"] = padded_token_ids(phrases, vocabulary)
            self.keep(**{f"{name}_{role}": tensor for name, tensor in fitted.items()})
            before = said

    def encode(self, streams: Sequence[Stream]) -> Tensor:
        unit, roles = F.normalize(join_means(streams)), range(len(_VALUES))
        confidences = (
            unit @ self._fitted("classifier", r) + self._fitted("prior", r) for r in roles
        )
        unary = [confidence.clamp(min=_LEAST_CONFIDENCE).log() for confidence in confidences]
        pairs = [self.language_weight * self._fitted("pairs", role) for role in roles[1:]]
        chosen = best_chain(unary, pairs)
        token_ids = torch.cat([self._fitted("phrases", role)[chosen[role]] for role in roles], 1)
        return token_ids.gather(1, (token_ids == END).int().argsort(dim=1, stable=True))

    def held_captions(self) -> str:
        phrases = (self._fitted("phrases", role) for role in range(len(_VALUES)))
        count = sum(int((token_ids[:, 0] != END).sum()) for token_ids in phrases)
        return f"{count:,} phrases of the training captions"

    def _fitted(self, name: str, role: int) -> Tensor:
        return self.get_buffer(f"{name}_{role}")


def best_chain(unary: Sequence[Tensor], pairs: Sequence[Tensor]) -> list[Tensor]:
    """Max-product inference: each variable's value, from (videos, values) and (values, next)."""
    best, routes = unary[0], []
    for potentials, pair in zip(unary[1:], pairs, strict=True):
        best, route = (best[:, :, None] + pair).max(1)
        best = best + potentials
        routes.append(route)
    chosen = [best.argmax(1)]
    for route in reversed(routes):
        chosen.insert(0, route.gather(1, chosen[0][:, None])[:, 0])
    return chosen


def _values(phrases: Sequence[Phrase], limit: int) -> tuple[list[Phrase], Tensor]:
    """A variable's values, each the usual phrase for a last word; and which each caption has."""
    heads = [head for head, _ in Counter(phrase[-1:] for phrase in phrases).most_common(limit)]
    usual = {phrase[-1:]: phrase for phrase, _ in reversed(Counter(phrases).most_common())}
    numbers = {head: number for number, head in enumerate(heads)}
    said = torch.tensor([numbers.get(phrase[-1:], len(heads)) for phrase in phrases])
    return [usual[head] for head in heads], F.one_hot(said, len(heads) + 1)[:, :-1].float()
