"""What one of transformers' image or video processors does to a frame, as a `Preprocess`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from vidcap.catalog.preprocess import Interpolation, Preprocess, Triple, View
from vidcap.media.resize import apply_view

PILLOW_FILTERS: dict[int, Interpolation] = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}


def preprocess_of(processor: Any, size: int | None) -> Preprocess:
    """Colours are measured, since processors have many switches that rescale or reorder them."""
    view = _view(processor)
    black, white, red = (_value_of(processor, colour) for colour in ("black", "white", "red"))
    std = 1 / (white - black)
    return Preprocess(
        view.at_size(size or view.crop),
        mean=_as_declared(-black * std, getattr(processor, "image_mean", None)),
        std=_as_declared(std, getattr(processor, "image_std", None)),
        bgr=bool((red - black).argmax() == 2),
    )


def is_reproduced(processor: Any) -> bool:
    """Whether vidcap shows the network the same part of a frame as the processor does."""
    return _has_same_crop(processor, 240, 320) and _has_same_crop(processor, 320, 240)


def _has_same_crop(processor: Any, height: int, width: int) -> bool:
    rows, columns = np.mgrid[:height, :width]
    waves = 127.5 * (1 + np.sin(rows / 9) * np.sin(columns / 11))
    frame = waves.astype(np.uint8)[..., None].repeat(3, -1)
    ours = apply_view(frame, _view(processor))[..., 0]
    theirs = _processed(processor, frame)[0].numpy()
    if ours.shape != theirs.shape:
        return False
    return bool(np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.98)


def _view(processor: Any) -> View:
    short, crop = processor.size.get("shortest_edge"), getattr(processor, "crop_size", None)
    side = short or processor.size["height"]
    resize = short or (side, processor.size["width"])
    kept_share = getattr(processor, "crop_pct", None)
    is_cropped = crop and getattr(processor, "do_center_crop", False)
    if short and type(processor).__name__.startswith("Levit"):
        resize = int(short * 256 / 224)
    elif kept_share and side >= 384 and not is_cropped:  # ConvNeXt squashes its large inputs
        resize = side, side
    elif kept_share:
        resize = int(side / kept_share)
    if crop and is_cropped:
        side = crop["height"]
    return View(resize, side, PILLOW_FILTERS[int(processor.resample)])


def _value_of(processor: Any, colour: str) -> NDArray[np.float64]:
    """The three channels at the centre of a picture of one colour, once it is processed."""
    pixels = _processed(processor, Image.new("RGB", (64, 64), colour))
    return np.array(pixels[:, pixels.shape[1] // 2, pixels.shape[2] // 2].tolist())


def _processed(processor: Any, frame: object) -> Any:
    """(3, height, width). A processor of videos takes it for a video of one frame."""
    inputs = processor([frame], return_tensors="pt")
    pixels = inputs["pixel_values_videos" if "pixel_values_videos" in inputs else "pixel_values"]
    return pixels.flatten(0, -4)[0]


def _as_declared(measured: NDArray[np.float64], declared: Any) -> Triple:
    """The processor's own figures where they hold, so that rounding changes no recipe."""
    holds = np.shape(declared) == (3,) and np.allclose(measured, declared, atol=1e-4)
    first, second, third = declared if holds else (measured.round(5) + 0.0).tolist()
    return first, second, third
