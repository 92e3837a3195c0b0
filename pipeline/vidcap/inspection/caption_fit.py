"""Captions that fit their own clip little better than they fit any other."""

from collections.abc import Sequence

import numpy as np

from vidcap.extraction.caption_embeddings import Vectors

_CAPTIONS_JOINED = 5  # about what a text encoder reads at once


def joined(captions: Sequence[str]) -> str:
    """Several captions as one text, which costs SigLIP no more than one caption does."""
    distinct = dict.fromkeys(caption.rstrip(".") for caption in captions)
    return ". ".join(list(distinct)[:_CAPTIONS_JOINED])


def fits(texts: Vectors, clips: Vectors) -> Vectors:
    """(pairs,): by how many standard deviations each pair's cosine exceeds a wrong pair's.

    A plain cosine would blame vague captions and dull clips, which score low with everything.
    """
    return (_standard_scores(texts, clips) + _standard_scores(clips, texts)) / 2


def poor_fits(scores: Vectors) -> list[int]:
    """The places of those nearer to a wrong pair's 0 than to the typical fit, worst first."""
    return sorted(np.flatnonzero(scores < np.median(scores) / 2).tolist(), key=scores.item)


def _standard_scores(queries: Vectors, answers: Vectors) -> Vectors:
    """Of each query's own answer among all. The covariance spares us the table of all pairs."""
    centred = answers - answers.mean(0, np.float64).astype(np.float32)
    covariance = centred.T @ centred / len(centred)
    variances = np.vecdot(queries @ covariance, queries)
    return np.asarray(np.vecdot(queries, centred) / np.sqrt(np.maximum(variances, 1e-12)))
