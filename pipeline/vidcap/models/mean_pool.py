"""Mean Pool, the papers' "LSTM" (Venugopalan et al., NAACL 2015), in its factored form."""

from collections.abc import Sequence

from torch import Tensor, nn

from vidcap.catalog.models import NeuralSettings
from vidcap.models.base import Step
from vidcap.models.layers import Lstm, LstmState
from vidcap.models.neural import NeuralModel
from vidcap.models.streams import Stream, StreamShape, join_means, total_width

State = tuple[LstmState, LstmState]


class MeanPool(NeuralModel):
    """One LSTM reads the words. A second reads the first, and the mean feature at every step."""

    def __init__(
        self, settings: NeuralSettings, shapes: Sequence[StreamShape], vocabulary_size: int
    ) -> None:
        size = settings.hidden_size
        super().__init__(settings, shapes, vocabulary_size, size)
        self.language = Lstm(settings.embedding_size, size)
        self.video = nn.Linear(total_width(shapes), 4 * size, bias=False)
        self.decoder = Lstm(size, size)

    def video_weights(self) -> list[Tensor]:
        return [self.video.weight]

    def encode(self, streams: Sequence[Stream]) -> Tensor:
        gates: Tensor = self.video(self.dropout(join_means(streams)))
        return gates[:, None]

    def start(self, encoding: Tensor) -> State:
        return self.language.start(encoding), self.decoder.start(encoding)

    def step(self, encoding: Tensor, state: State, words: Tensor) -> Step:
        lower = self.language(state[0], self.embedding(words))
        upper = self.decoder(state[1], lower[0], added=encoding)
        return Step(upper[0], (lower, upper))
