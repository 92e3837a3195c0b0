"""S2VT (Venugopalan et al., ICCV 2015): one stack of two LSTMs reads the frames, then writes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from vidcap.catalog.models import S2vtSettings
from vidcap.models.base import CaptionModel, Captions, Step, TeacherForcing
from vidcap.models.initialising import SHUT, accumulate_inputs, holding_cells, keep_variance
from vidcap.models.layers import LstmState, concat_features, matrices, module_list, run_lstm
from vidcap.models.neural import NeuralModel
from vidcap.models.streams import Stream, StreamShape

State = tuple[LstmState, LstmState]
Encoding = tuple[tuple[State, ...], Tensor]  # each stream's states, and its share of the mix


class _OneStream(NeuralModel):
    def __init__(self, settings: S2vtSettings, width: int, vocabulary_size: int) -> None:
        size, embedded = settings.hidden_size, settings.embedding_size
        super().__init__(settings, (), vocabulary_size, size)
        self.frames = nn.Linear(width, embedded)
        self.lower = nn.LSTM(embedded, size, batch_first=True)
        self.upper = nn.LSTM(size + embedded + 1, size, batch_first=True)  # +1: is it writing?
        keep_variance(self.frames)
        accumulate_inputs(self.lower)
        accumulate_inputs(self.upper)
        with torch.no_grad():  # once it is writing, half of the upper cells hold what they read
            weight, *_ = self.upper.parameters()
            to_input_gate, to_forget_gate, _, _ = holding_cells(weight[:, -1])
            to_input_gate -= SHUT
            to_forget_gate += SHUT

    def read(self, stream: Stream) -> State:
        """While frames come, the word and the flag are zeros."""
        inputs = self.frames(self.dropout(stream.frames()))
        outputs, lower = run_lstm(self.lower, inputs, stream.mask)
        _, upper = run_lstm(self.upper, F.pad(outputs, (0, inputs.shape[-1] + 1)), stream.mask)
        return lower, upper

    def write(self, state: State, words: Tensor) -> State:
        """While words come, the frame is zeros."""
        word = self.embedding(words)
        lower = _one_step(self.lower, None, state[0])
        upper = _one_step(
            self.upper, F.pad(torch.cat([lower[0], word], -1), (0, 1), value=1), state[1]
        )
        return lower, upper


def _one_step(lstm: nn.LSTM, inputs: Tensor | None, state: LstmState) -> LstmState:
    input_weight, state_weight, input_bias, state_bias = lstm.parameters()
    gates = F.linear(state[0], state_weight, input_bias + state_bias)
    i, f, g, o = (gates if inputs is None else gates + F.linear(inputs, input_weight)).chunk(4, -1)
    c = f.sigmoid() * state[1] + i.sigmoid() * g.tanh()
    return o.sigmoid() * c.tanh(), c


class S2vt(CaptionModel):
    """Late fusion: a model for each stream, trained on its own loss. Their probabilities mix."""

    mix: Tensor

    def __init__(
        self, settings: S2vtSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        super().__init__(settings, shapes, vocabulary_size)
        self.members = module_list(
            _OneStream(settings, shape.width, vocabulary_size) for shape in shapes
        )
        self.register_buffer("mix", torch.tensor(settings.mix or [1.0] * len(shapes)))

    def word_biases(self) -> list[Tensor]:
        return [member.output.bias for member in self.members]

    def video_weights(self) -> list[Tensor]:
        return [weights for m in self.members for weights in matrices(m.frames, m.lower)]

    def encode(self, streams: Sequence[Stream]) -> Encoding:
        states = tuple(m.read(stream) for m, stream in zip(self.members, streams, strict=True))
        present = torch.stack([stream.present for stream in streams], -1)
        shares = self.mix * (present | ~present.any(-1, keepdim=True))
        return states, (shares / shares.sum(-1, keepdim=True))[:, None]

    def start(self, encoding: Encoding) -> tuple[State, ...]:
        return encoding[0]

    def step(self, encoding: Encoding, state: tuple[State, ...], words: Tensor) -> Step:
        state = tuple(
            m.write(member_state, words)
            for m, member_state in zip(self.members, state, strict=True)
        )
        return Step(concat_features(*(upper[0] for _, upper in state), encoding[1]), state)

    def logits(self, outputs: Tensor) -> Tensor:
        weighted_log_probs = [
            logits.log_softmax(-1) + share.log()[..., None]
            for logits, share in self._member_logits(outputs)
        ]
        return torch.stack(weighted_log_probs).logsumexp(0)

    def loss(
        self, encoding: Encoding, captions: Captions, forced: TeacherForcing, smoothing: float
    ) -> Tensor:
        losses = [
            forced.losses(logits, smoothing) * (share > 0)
            for logits, share in self._member_logits(forced.outputs)
        ]
        return torch.stack(losses).mean(0).sum()

    def _member_logits(self, outputs: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each member's logits, and its share."""
        count = len(self.members)
        hiddens, shares = outputs[..., :-count].chunk(count, -1), outputs[..., -count:].unbind(-1)
        return [(m.logits(h), s) for m, h, s in zip(self.members, hiddens, shares, strict=True)]
