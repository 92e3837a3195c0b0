"""Beam 5 over many videos at once, against one at a time. MA-LSTM at its paper's sizes."""

from collections.abc import Iterator
from functools import partial

import torch

from benchmarks.common import Row, seconds
from benchmarks.synthetic import MA_LSTM, MA_LSTM_STREAMS, synthetic_job, training_data
from vidcap.config.sections import DecodeParams
from vidcap.decoding.beam import beam_search
from vidcap.support.devices import devices
from vidcap.training.features import in_groups
from vidcap.training.setup import new_model


def rows(times: int) -> Iterator[Row]:
    """The weights are random, so every caption runs to the 8 words that are allowed."""
    data = training_data(
        synthetic_job("ma_lstm", MA_LSTM, MA_LSTM_STREAMS, 64 * times, min_count=1)
    )
    device, options = devices()[0], DecodeParams(beam=5, max_words=8)
    model = new_model(data, 1).to(device).eval()

    @torch.no_grad()
    def caption(ids: list[str], into: list[list[int]]) -> None:
        for streams in in_groups(data.stores, ids, device):
            into += [
                beam[0].token_ids
                for beam in beam_search(model, model.encode_features(streams), options)
            ]

    singly: list[list[int]] = []
    together: list[list[int]] = []
    caption(data.ids[:2], [])
    slow = sum(seconds(partial(caption, [id], singly)) for id in data.ids)
    fast = seconds(lambda: caption(data.ids, together))
    same = sum(a == b for a, b in zip(singly, together, strict=True))
    work = f"Beam 5 over {len(data.ids)} videos"
    yield Row(
        work, f"{slow:.1f} s", f"{fast:.1f} s", f"{slow / fast:.1f}x; {same} captions the same"
    )
