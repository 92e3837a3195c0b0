"""HRNE (Pan et al., CVPR 2016): one LSTM within chunks of frames, and a second over the chunks."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F

from vidcap.catalog.models import HrneSettings
from vidcap.models.base import Attention, Step
from vidcap.models.initialising import accumulate_inputs, keep_variance
from vidcap.models.layers import (
    AdditiveAttention,
    Lstm,
    LstmState,
    Memory,
    concat_features,
    matrices,
    run_lstm,
)
from vidcap.models.neural import NeuralModel
from vidcap.models.streams import Stream, StreamShape, join_frames, masked_mean, total_width


class Hrne(NeuralModel):
    """The decoder attends to the second LSTM's states, and ends in a maxout layer."""

    def __init__(
        self, settings: HrneSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        size, embedded = settings.hidden_size, settings.embedding_size
        super().__init__(settings, shapes, vocabulary_size, size)
        self.chunk = settings.chunk
        self.frames = nn.Linear(total_width(shapes), embedded)
        self.within = nn.LSTM(embedded, size, batch_first=True)
        self.across = nn.LSTM(size, size, batch_first=True)
        self.attention = AdditiveAttention(size, size, settings.attention_size)
        self.decoder = Lstm(embedded + size, size)
        self.maxout = nn.Linear(embedded + 2 * size, 2 * size)
        keep_variance(self.frames)
        accumulate_inputs(self.within)
        accumulate_inputs(self.across)

    def video_weights(self) -> list[Tensor]:
        return matrices(self.frames, self.within, self.across)

    def chunks(self, streams: Sequence[Stream]) -> tuple[Tensor, Tensor]:
        """Each chunk's vector, the mean of the first LSTM's states in it; and which are real."""
        frames, mask = join_frames(streams)
        spare = -frames.shape[1] % self.chunk
        inputs = F.pad(self.frames(self.dropout(frames)), (0, 0, 0, spare))
        mask = F.pad(mask, (0, spare)).unflatten(1, (-1, self.chunk))
        inputs = inputs.view(-1, self.chunk, inputs.shape[-1])
        whole = mask.new_ones(inputs.shape[:2])  # padding comes last, so it reaches no real frame
        outputs, _ = run_lstm(self.within, inputs, whole)
        return masked_mean(outputs.unflatten(0, mask.shape[:2]), mask), mask[:, :, 0]

    def encode(self, streams: Sequence[Stream]) -> Memory:
        chunks, mask = self.chunks(streams)
        return self.attention.memory(run_lstm(self.across, chunks, mask)[0], mask)

    def slot_lengths(self, streams: Sequence[Stream]) -> list[int]:
        whole, rest = divmod(max(int(stream.mask.sum()) for stream in streams), self.chunk)
        return [self.chunk] * whole + ([rest] if rest else [])

    def start(self, encoding: Memory) -> LstmState:
        return self.decoder.start(encoding.values)

    def step(self, encoding: Memory, state: LstmState, words: Tensor) -> Step:
        context, weights = self.attention(encoding, state[0])
        word = self.embedding(words)
        state = self.decoder(state, word, context)
        return Step(concat_features(context, state[0], word), state, Attention((weights,)))

    def logits(self, outputs: Tensor) -> Tensor:
        return super().logits(self.maxout(outputs).unflatten(-1, (2, -1)).amax(-2))
