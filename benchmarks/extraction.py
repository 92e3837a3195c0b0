"""Extraction on real MSVD clips, against the usual way and against its own two halves alone."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torchvision import transforms

from benchmarks.common import Row, gpu_busy, msvd_clips, real_data, seconds
from vidcap.backbones.resolve import Extractable, family_module, resolve
from vidcap.config.sections import Feature
from vidcap.extraction.extractor import Extractor, Video
from vidcap.extraction.local import fill_cache
from vidcap.media.jobs import FrameRequest, Job, Windows
from vidcap.media.pool import Part, decode
from vidcap.media.sampling import windows_around
from vidcap.store.cache import WorkCache
from vidcap.support.devices import devices, number_type

_RESNET = "resnet18.a1_in1k"
_PRETRAINED = (_RESNET, "resnet50.a1_in1k", "hf:facebook/dinov2-small")

CASES = [  # backbone, frames, clips
    (_RESNET, 25, 20),
    (_RESNET, 160, 4),
    ("googlenet", 25, 20),
    ("googlenet", 160, 4),
    ("vgg16", 25, 4),
    ("vgg16", 160, 1),
    ("c3d", 25, 1),
]


def rows(times: int) -> Iterator[Row]:
    for backbone, frames, count in CASES:
        clips = msvd_clips(count * times)
        weights = {} if backbone in _PRETRAINED else {"weights": "random"}
        yield row(resolve(Feature(backbone=backbone, layer="map", frames=frames, **weights)), clips)
    if number_type(devices()[0], "auto") != torch.float32:
        yield from _half_precision(sorted((real_data() / "msvd/videos").iterdir()))


def _half_precision(clips: list[Path]) -> Iterator[Row]:
    features = [
        resolve(Feature(backbone=backbone, layer="map", frames=4, precision=precision))
        for backbone in _PRETRAINED
        for precision in ("fp32", "auto")
    ]
    cosines: list[list[float]] = [[] for _ in _PRETRAINED]
    for video in Extractor(features).run(Video(clip.name, clip) for clip in clips):
        maps = [torch.from_numpy(features.values).float().flatten(1) for features in video.features]
        for values, full, half in zip(cosines, maps[::2], maps[1::2], strict=True):
            values += torch.cosine_similarity(full, half).tolist()
    for backbone, values in zip(_PRETRAINED, cosines, strict=True):
        work = f"{backbone} maps of {len(values)} frames"
        yield Row(work, "float32", "half precision", f"least cosine {min(values):.4f}")


def row(feature: Extractable, clips: list[Path]) -> Row:
    """Each network is built, and run once, untimed."""
    recipe, device = feature.recipe, devices()[0]
    assert recipe.preprocess and recipe.frames
    request = FrameRequest((recipe.frames,), recipe.preprocess.view, recipe.preprocess.window)
    events: list[object] = []
    decoding = seconds(lambda: events.extend(decode((c, Job(c, (request,))) for c in clips)))
    answers = [e.answer for e in events if isinstance(e, Part) and isinstance(e.answer, Windows)]
    inputs = [answer.pixels[window] for answer in answers for window in answer.windows]

    extractor = Extractor([feature])
    runner = extractor.batcher(0).runner
    runner.submit(inputs[:1])()
    batches = [
        inputs[at : at + runner.batch_size] for at in range(0, len(inputs), runner.batch_size)
    ]
    network = seconds(lambda: [result() for result in [*map(runner.submit, batches)]])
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
