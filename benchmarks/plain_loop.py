"""`python plain_loop.py BACKBONE FRAMES OUT.npz CLIP...`: extraction as public code does it.

decord's `get_batch`, PIL transforms, and the float32 model as its library builds it.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision import transforms

from vidcap.backbones.resolve import family_module, resolve
from vidcap.config.sections import Feature


@torch.no_grad()
def main(backbone: str, count: str, target: str, *clips: str) -> None:
    feature = resolve(Feature(backbone=backbone))
    preprocess, layer = feature.recipe.preprocess, str(feature.recipe.layer)
    assert preprocess
    view = preprocess.view
    model = family_module(backbone).build(backbone, feature.weights, view.crop).eval()
    import decord  # last, since loading it before torch's other libraries crashes

    transform = transforms.Compose(
        [
            transforms.Resize(view.resize, transforms.InterpolationMode(view.interpolation)),
            transforms.CenterCrop(view.crop),
            transforms.ToTensor(),
            transforms.Normalize(preprocess.mean, preprocess.std),
        ]
    )
    features = {}
    for clip in clips:
        reader = decord.VideoReader(clip)
        parts = min(int(count), len(reader))
        frames = reader.get_batch((2 * np.arange(parts) + 1) * len(reader) // (2 * parts)).asnumpy()
        pixels = torch.stack([transform(Image.fromarray(frame)) for frame in frames])
        rows = [model(batch, [layer])[layer] for batch in pixels.split(32)]
        features[Path(clip).stem] = torch.cat(rows).numpy()
    np.savez(target, allow_pickle=False, **features)


if __name__ == "__main__":
    main(*sys.argv[1:])
