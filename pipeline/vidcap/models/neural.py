"""The two ends that most captioners share: a word embedding, and a linear layer to the words."""

from collections.abc import Sequence

from torch import Tensor, nn

from vidcap.catalog.models import NeuralSettings
from vidcap.models.base import CaptionModel
from vidcap.models.streams import StreamShape


class NeuralModel(CaptionModel):
    def __init__(
        self,
        settings: NeuralSettings,
        shapes: Sequence[StreamShape],
        vocabulary_size: int,
        output_size: int,
    ) -> None:
        """`output_size` is the width of what `step` gives."""
        super().__init__(settings, shapes, vocabulary_size)
        self.embedding = nn.Embedding(vocabulary_size, settings.embedding_size)
        self.dropout = nn.Dropout(settings.dropout)
        self.output = nn.Linear(output_size, vocabulary_size)

    def word_biases(self) -> list[Tensor]:
        return [self.output.bias]

    def logits(self, outputs: Tensor) -> Tensor:
        logits: Tensor = self.output(self.dropout(outputs))
        return logits
