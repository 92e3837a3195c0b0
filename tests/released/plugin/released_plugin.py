"""A user's model and backbone, in the names that the manual shows. Never update this file."""

import torch
from torch import nn

from vidcap.models.base import CaptionModel, Step
from vidcap.models.layers import Lstm
from vidcap.models.streams import join_means, total_width


class Mine(CaptionModel):
    def __init__(self, settings, shapes, words):
        super().__init__(settings, shapes, words)
        size = settings.hidden_size
        self.embedding = nn.Embedding(words, size)
        self.video = nn.Linear(total_width(shapes), size)
        self.lstm = Lstm(2 * size, size)
        self.output = nn.Linear(size, words)

    def encode(self, streams):
        return self.video(join_means(streams))[:, None]

    def start(self, encoding):
        return (torch.zeros_like(encoding),) * 2

    def step(self, encoding, state, words):
        video = encoding.expand(-1, words.shape[1], -1)
        state = self.lstm(state, torch.cat([self.embedding(words), video], -1))
        return Step(output=state[0], state=state)

    def logits(self, outputs):
        return self.output(outputs)


def backbone():
    layer = nn.Conv2d(3, 4, 8, stride=8)
    with torch.no_grad():
        layer.weight.copy_((torch.arange(768.0) * 7 % 13 - 6).view(4, 3, 8, 8) / 64)
        layer.bias.zero_()
    return layer
