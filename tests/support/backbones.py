"""One frame's features from vidcap, to hold against a library's own."""

import torch

from vidcap.backbones.resolve import describe, resolve
from vidcap.config.sections import Feature
from vidcap.extraction.extractor import Extractor, Video


def ours(clip, layers, **settings):
    """The middle frame's features; maps with their channels first, as the libraries have them."""
    features = [Feature(layer=layer, frames=1, precision="fp32", **settings) for layer in layers]
    (found,) = Extractor([resolve(f) for f in features]).run([Video("a", clip[0])], workers=1)
    rows = [torch.from_numpy(own.values[0]).float() for own in found.features]
    backbone = describe(features[0])
    widths = backbone.maps | backbone.vectors
    assert [row.shape[-1] for row in rows] == [widths[backbone.layer(layer)] for layer in layers]
    return [row.movedim(-1, 0) for row in rows]


def assert_same(found, right, within=0.02):
    for own, theirs in zip(found, right, strict=True):
        assert own.shape == theirs.shape[1:]
        assert (own - theirs[0]).norm() < within * theirs.norm()
