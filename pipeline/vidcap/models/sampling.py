"""Drawing captions from a model, for self-critical training and for consensus."""

import torch
from torch import Tensor
from torch.nn import functional as F

from vidcap.models.base import CaptionModel, Nested, draw, map_tensors
from vidcap.models.rules import has_ended, only_allowed, videos_and_device
from vidcap.text.vocabulary import PAD, START


def sample(
    model: CaptionModel, encoding: Nested, count: int, max_words: int, uniform: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """(videos, count, length) drawn tokens, and the log probability of drawing each caption.

    That probability is among the allowed words. Otherwise self-critical training could make a poor
    caption look unlikely by favouring the unknown word, which changes no sample.

    `uniform` is the (videos, count, max_words + 1) random numbers to draw with, if not torch's own.
    """
    state = model.start_rows(encoding, count)
    videos, device = videos_and_device(state)
    token_ids = torch.full((videos, count, 1), START, device=device)
    totals = torch.zeros(videos, count, device=device)
    active_rows = torch.arange(count, device=device)
    for length in range(max_words + 1):
        # A row leaves the batch once its caption has ended in every video.
        unfinished = ~has_ended(token_ids[:, active_rows])
        kept = unfinished.any(0).nonzero()[:, 0]
        if not len(kept):
            break
        active_rows = active_rows[kept]
        state, unfinished = _take_rows((state, unfinished), kept)

        output, state, _ = model.step(encoding, state, token_ids[:, active_rows, -1])
        log_probs = only_allowed(model.log_probs(output).clone(), length, max_words).log_softmax(-1)
        drawn = draw(
            log_probs.detach(), None if uniform is None else uniform[:, active_rows, length]
        )
        drawn_log_probs = log_probs.gather(-1, drawn[..., None])[..., 0]
        totals = totals.index_add(1, active_rows, drawn_log_probs * unfinished)
        token_ids = F.pad(token_ids, (0, 1), value=PAD)
        token_ids[:, active_rows, -1] = drawn.where(unfinished, PAD)
    return token_ids[..., 1:], totals


def _take_rows(nested: Nested, rows: Tensor) -> Nested:
    return map_tensors(lambda tensor: tensor.index_select(1, rows), nested)
