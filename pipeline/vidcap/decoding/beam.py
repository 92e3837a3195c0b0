"""Beam search, for any model and many videos at once. Greedy search is a beam of 1."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from vidcap.config.sections import DecodeParams
from vidcap.models.base import CaptionModel, Nested, map_tensors
from vidcap.models.rules import NEVER, has_ended, only_allowed, videos_and_device
from vidcap.models.streams import Stream, videos_of
from vidcap.support.memory import PieceLimit
from vidcap.text.vocabulary import END, PAD, START


@dataclass(frozen=True)
class Hypothesis:
    token_ids: list[int]  # without END
    score: float  # the log probability, divided by length ** length_penalty


@torch.no_grad()
def beam_search(
    model: CaptionModel, encoding: Nested, options: DecodeParams
) -> list[list[Hypothesis]]:
    """Each video's best captions, best first.

    A finished caption keeps its place in the beam for as long as its probability earns it. A video
    leaves the batch when its whole beam has finished.
    """
    state = model.start(encoding)
    videos, device = videos_and_device(state)
    active_videos = torch.arange(videos, device=device)
    token_ids = torch.full((videos, 1, 1), START, device=device)  # (videos, beams, length)
    totals = torch.zeros(videos, 1, device=device)  # each caption's log probability so far
    results = []  # of the videos that have left: their numbers, words and totals
    for length in range(options.max_words + 1):
        output, state, _ = model.step(encoding, state, token_ids[..., -1])
        log_probs = only_allowed(model.log_probs(output), length, options.max_words)
        if options.no_repeat_ngram:
            _ban_repeats(log_probs, token_ids, options.no_repeat_ngram)

        # A caption's continuations beyond its best few cannot enter the beam.
        next_log_probs, next_ids = log_probs.topk(min(options.beam, log_probs.shape[-1]))
        finished = has_ended(token_ids)  # each has one continuation: padding, at no cost
        next_log_probs.masked_fill_(finished[..., None], NEVER)
        next_ids.masked_fill_(finished[..., None], PAD)
        next_log_probs[..., 0].masked_fill_(finished, 0.0)

        candidates = (totals[..., None] + next_log_probs).flatten(1)
        totals, chosen = candidates.topk(min(options.beam, candidates.shape[1]))
        parents = torch.arange(len(token_ids), device=device)[:, None], chosen // next_ids.shape[-1]
        token_ids = torch.cat(
            [token_ids[parents], next_ids.flatten(1).gather(1, chosen)[..., None]], -1
        )

        done = (has_ended(token_ids) | (totals == NEVER)).all(1)
        if done_count := int(done.sum()):  # the one time in a step that a GPU is waited for
            order = done.int().argsort(stable=True)
            rest, leaving = order[:-done_count], order[-done_count:]
            results.append(_take((active_videos, token_ids, totals), leaving))
            if not len(rest):
                break
            active_videos, token_ids, totals = _take((active_videos, token_ids, totals), rest)
            encoding, chosen_beams = _take((encoding, parents[1]), rest)
            parents = rest[:, None], chosen_beams
        state = _take(state, parents)
    return _in_order(results, options)


@torch.no_grad()
def search_within_memory(
    model: CaptionModel, streams: Sequence[Stream], options: DecodeParams, limit: PieceLimit
) -> list[list[Hypothesis]]:
    """Encode and search as many videos at a time as the device has memory for."""
    at_once = len(streams[0].mask)
    if model.max_beams_at_once:
        at_once = max(1, model.max_beams_at_once // options.beam)

    def search(pieces: list[slice]) -> list[list[Hypothesis]]:
        beams = []
        for piece in pieces:
            videos = videos_of(streams, piece)
            for start in range(0, len(videos[0].mask), at_once):
                encoding = model.encode_features(videos_of(videos, slice(start, start + at_once)))
                beams += beam_search(model, encoding, options)
        return beams

    return limit.run(search, len(streams[0].mask))


def _take(nested: Nested, index: Tensor | tuple[Tensor, Tensor]) -> Nested:
    return map_tensors(lambda tensor: tensor[index], nested)


def _ban_repeats(log_probs: Tensor, token_ids: Tensor, size: int) -> None:
    """Ban each word that would complete an n-gram that its caption already has."""
    if token_ids.shape[-1] <= size:
        return
    ngrams = token_ids.unfold(-1, size, 1)
    same_start = (ngrams[..., :-1] == token_ids[..., None, token_ids.shape[-1] - size + 1 :]).all(
        -1
    )
    log_probs.scatter_(-1, torch.where(same_start, ngrams[..., -1], PAD), NEVER)


def _in_order(results: Sequence[Nested], options: DecodeParams) -> list[list[Hypothesis]]:
    """Every video's beam, fetched from the device together."""
    numbers, token_ids, totals = zip(*results, strict=True)
    width, length = token_ids[-1].shape[1:]
    order = torch.cat(numbers).argsort()
    every_ids = [F.pad(w, (0, length - w.shape[2], 0, width - w.shape[1])) for w in token_ids]
    every_totals = [F.pad(t, (0, width - t.shape[1]), value=NEVER) for t in totals]
    beams = zip(
        torch.cat(every_ids)[order].tolist(), torch.cat(every_totals)[order].tolist(), strict=True
    )
    return [_ranked(beam, its_totals, options.length_penalty) for beam, its_totals in beams]


def _ranked(beam: list[list[int]], totals: list[float], penalty: float) -> list[Hypothesis]:
    hypotheses = []
    for token_ids, total in zip(beam, totals, strict=True):
        if total > NEVER:
            length = token_ids.index(END)  # START is at 0, so this counts END
            hypotheses.append(Hypothesis(token_ids[1:length], total / length**penalty))
    return sorted(hypotheses, key=lambda hypothesis: -hypothesis.score)
