"""Extraction on real MSVD clips, against the usual way and against its own two halves alone."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from torchvision import transforms

from benchmarks.common import Row, gpu_busy, real_data, seconds
from vidcap.backbones.resolve import Extractable, family_module, resolve
from vidcap.backbones.runner import Runner
from vidcap.config.sections import Feature
from vidcap.devices import devices
from vidcap.extraction.extractor import Extractor, Video
from vidcap.extraction.local import fill_cache
from vidcap.media.jobs import FrameRequest, Job, Windows
from vidcap.media.pool import Part, decode
from vidcap.media.sampling import windows_around
from vidcap.store.cache import WorkCache

CASES = [  # backbone, frames, clips
    ("resnet18", 25, 10),
    ("resnet18", 160, 2),
    ("googlenet", 25, 10),
    ("googlenet", 160, 2),
    ("vgg16", 25, 2),
    ("vgg16", 160, 1),
    ("c3d", 25, 1),
]


def rows(times: int) -> Iterator[Row]:
    every = sorted((real_data() / "msvd/videos").iterdir())
    for backbone, frames, count in CASES:
        clips = every[:: max(1, len(every) // (count * times))][: count * times]
        yield _row(
            resolve(Feature(backbone=backbone, layer="map", frames=frames, weights="random")), clips
        )
    yield _half_precision(every[::30])


def _half_precision(clips: list[Path]) -> Row:
    """bfloat16 is forced, and so emulated on a CPU that lacks it."""
    feature = resolve(Feature(backbone="resnet18.a1_in1k", layer="map", frames=4))
    found = []
    for dtype in (torch.float32, torch.bfloat16):
        with patch("vidcap.backbones.runner.number_type", return_value=dtype):
            done = Extractor([feature]).run(Video(clip.name, clip) for clip in clips)
            values = [each.spans[0][0].values for each in sorted(done, key=lambda e: e.video.name)]
        found.append(torch.from_numpy(np.concatenate(values)).float().flatten(1))
    least = torch.cosine_similarity(found[0], found[1]).min()
    work = f"Pretrained ResNet-18 maps of {len(found[0])} frames"
    return Row(work, "float32", "bfloat16", f"least cosine {least:.4f}")


def _row(feature: Extractable, clips: list[Path]) -> Row:
    """Weights are random, which costs the same. Each network is built, and run once, untimed."""
    recipe, device = feature.recipe, devices()[0]
    assert recipe.preprocess and recipe.frames
    request = FrameRequest((recipe.frames,), recipe.preprocess.view, recipe.preprocess.window)
    events: list[object] = []
    decoding = seconds(lambda: events.extend(decode((c, Job(c, (request,))) for c in clips)))
    found = [e.answer for e in events if isinstance(e, Part) and isinstance(e.answer, Windows)]
    inputs = [own.pixels[window] for own in found for window in own.windows]

    extractor = Extractor([feature])
    runner: Runner = extractor.batcher(0).runner
    runner.submit(inputs[:1])()
    network = seconds(lambda: runner.submit(inputs)())
    videos = [Video(f"{number:04}", clip) for number, clip in enumerate(clips)]
    with gpu_busy() as busy:
        ours = seconds(
            lambda: fill_cache(extractor, [feature], videos, WorkCache(), lambda *_: None)
        )
    usual = _the_usual_way(feature, clips, device)
    return Row(
        f"{recipe.backbone} at {recipe.frames} frames, {len(clips)} clips, {runner.dtype}",
        f"{usual:.1f} s",
        f"{ours:.1f} s, {len(clips) / ours:.2f} videos/s",
        f"{usual / ours:.1f}x; {ours / (decoding + network) - 1:+.0%} on decoding "
        f"({decoding:.1f} s) plus network ({network:.1f} s){busy()}",
    )


@torch.no_grad()
def _the_usual_way(feature: Extractable, clips: list[Path], device: torch.device) -> float:
    """decord's `get_batch`, PIL transforms, the float32 model as built, a video at a time."""
    recipe = feature.recipe
    assert recipe.preprocess and recipe.frames
    view, window, count = recipe.preprocess.view, recipe.preprocess.window, recipe.frames
    model = family_module(recipe.backbone).build(recipe.backbone, None, view.crop).eval().to(device)
    import decord  # only once CUDA has started

    transform = transforms.Compose(
        [
            transforms.Resize(view.resize),
            transforms.CenterCrop(view.crop),
            transforms.ToTensor(),
            transforms.Normalize(recipe.preprocess.mean, recipe.preprocess.std),
        ]
    )

    batch = min(count, 32 if window == 1 else 8)

    def one(clip: Path) -> None:
        reader = decord.VideoReader(str(clip))
        centres = np.linspace(0, len(reader) - 1, min(count, len(reader))).astype(int)
        frames = reader.get_batch(windows_around(centres, window, 1, len(reader)).ravel()).asnumpy()
        pixels = torch.stack([transform(Image.fromarray(frame)) for frame in frames])
        if window > 1:
            pixels = torch.unflatten(pixels, 0, (-1, window)).transpose(1, 2).contiguous()
        for part in pixels.split(batch):
            model(part.to(device), ["map"])["map"].cpu()

    shape = (batch, 3, *[window] * (window > 1), view.crop, view.crop)
    model(torch.zeros(shape, device=device), ["map"])
    return seconds(lambda: deque(map(one, clips), maxlen=0))
