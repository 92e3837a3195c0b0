"""CIDEr-D where there are no references: how well captions agree with others for the same video."""

from collections.abc import Sequence

import numpy as np

from vidcap.text.cider import Cider, Frequencies, Numbers, Sentence
from vidcap.text.tokens import words_and_end

_OWN_VOTE = 0.01  # of its share, so that where nothing agrees the heaviest caption wins


def agreement(
    candidates: Sequence[str], samples: Sequence[str], frequencies: Frequencies
) -> list[float]:
    """Each candidate's CIDEr-D, with the samples as its references."""
    cider = Cider([[words_and_end(text) for text in samples]], frequencies)
    scores = cider.score(
        [words_and_end(text) for text in candidates], np.zeros(len(candidates), int)
    )
    return [float(score) for score in scores]


def weighted_agreement(
    candidates: Sequence[str],
    others: Sequence[str],
    shares: Sequence[float],
    frequencies: Frequencies,
) -> Numbers:
    """The same, where `others` count by their shares, and a candidate hardly votes for itself."""
    sentences = [words_and_end(text) for text in candidates]
    cider = Cider([[words_and_end(text) for text in others]], frequencies, shares)
    with_itself = Cider([[sentence] for sentence in sentences], frequencies).score(sentences)
    share_of = {text: share for share, text in sorted(zip(shares, others, strict=True))}
    own_shares = np.array([share_of.get(text, 0.0) for text in candidates])
    scores = cider.score(sentences, np.zeros(len(sentences), int))
    return np.asarray(scores - (1 - _OWN_VOTE) * own_shares * with_itself)


def most_typical_first(clips: Sequence[Sequence[Sentence]]) -> list[list[int]]:
    """For each clip, its captions' numbers in the order of their agreement with all of them."""
    cider, orders = Cider(clips), []
    for first in range(0, len(clips), 256):  # a caption is paired with every other of its clip
        some_clips = clips[first : first + 256]
        sizes = [len(captions) for captions in some_clips]
        sentences = [sentence for captions in some_clips for sentence in captions]
        scores = cider.score(sentences, first + np.repeat(np.arange(len(sizes)), sizes))
        by_clip = np.split(scores.round(9), np.cumsum(sizes)[:-1])
        orders += [np.argsort(-own, kind="stable").tolist() for own in by_clip]
    return orders
