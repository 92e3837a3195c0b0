"""LSTM-E (Pan et al., CVPR 2016): video and sentence are drawn together in one embedding."""

from collections.abc import Sequence

from torch import Tensor, nn

from vidcap.catalog.models import LstmESettings
from vidcap.models.base import Captions, Step, TeacherForcing
from vidcap.models.initialising import hold_first_input, keep_variance
from vidcap.models.layers import Lstm, LstmState
from vidcap.models.neural import NeuralModel
from vidcap.models.streams import Stream, StreamShape, join_means, total_width
from vidcap.text.vocabulary import END, PAD


class LstmE(NeuralModel):
    def __init__(
        self, settings: LstmESettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        super().__init__(settings, shapes, vocabulary_size, settings.hidden_size)
        self.coherence = settings.coherence  # lambda
        self.video = nn.Linear(total_width(shapes), settings.embedding_size, bias=False)  # T_v
        self.decoder = Lstm(settings.embedding_size, settings.hidden_size)
        keep_variance(self.video)
        hold_first_input(self.decoder)

    def video_weights(self) -> list[Tensor]:
        return [self.video.weight]

    def encode(self, streams: Sequence[Stream]) -> Tensor:
        embedded: Tensor = self.video(self.dropout(join_means(streams)))
        return embedded[:, None]

    def start(self, encoding: Tensor) -> LstmState:
        """The video is read once, as if it were a word before the first."""
        state: LstmState = self.decoder(self.decoder.start(encoding), encoding)
        return state

    def step(self, encoding: Tensor, state: LstmState, words: Tensor) -> Step:
        state = self.decoder(state, self.embedding(words))
        return Step(state[0], state)

    def loss(
        self, encoding: Tensor, captions: Captions, forced: TeacherForcing, smoothing: float
    ) -> Tensor:
        words = captions.words
        is_word = (words != PAD) & (words != END)
        sentences = (self.embedding(words) * is_word[..., None]).sum(-2)  # T_s s: a bag of words
        relevance: Tensor = (
            (encoding - sentences).square().mean(-1) * (words[:, :, 0] != PAD)
        ).sum()
        coherence = super().loss(encoding, captions, forced, smoothing)
        return (1 - self.coherence) * relevance + self.coherence * coherence
