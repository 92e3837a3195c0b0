"""`hf:NAME`: an image model of transformers, or the vision tower of a CLIP or SigLIP."""

from collections.abc import Collection
from inspect import signature
from pathlib import Path
from typing import Any

from torch import Tensor

from vidcap.backbones.network import Network, grid_of, measured
from vidcap.catalog.backbones import Backbone
from vidcap.catalog.preprocess import Interpolation, Preprocess, View
from vidcap.errors import VidcapError

try:
    import transformers
except ImportError:
    raise VidcapError("hf: backbones need an extra: pip install 'vidcap[transformers]'") from None

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

_PILLOW: dict[int, Interpolation] = {0: "nearest", 1: "lanczos", 2: "bilinear", 3: "bicubic"}


class Transformers(Network):
    def __init__(self, model: Any, size: int) -> None:
        super().__init__()
        self.tower = getattr(model, "vision_model", model)
        self.projection = getattr(model, "visual_projection", None)
        # ViT's pooler is untrained in its classifiers' checkpoints; they use the class token.
        self._class_token = self.tower.config.model_type in ("vit", "deit")
        resized = getattr(self.tower.config, "image_size", size) != size
        takes_option = "interpolate_pos_encoding" in signature(self.tower.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if resized and takes_option else {}

    def forward(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        output = self.tower(pixel_values=pixels, **self._options)
        last = output.last_hidden_state
        pool = last[:, 0] if self._class_token else getattr(output, "pooler_output", None)
        grid = grid_of(last) if last.ndim == 3 else last
        pool = grid.mean((2, 3)) if pool is None else pool.flatten(1)
        return {"map": grid, "pool": self.projection(pool) if self.projection else pool}


def describe(name: str, weights: Path | None, size: int | None) -> Backbone:
    processor = _load(transformers.AutoImageProcessor, name, weights)
    short, crop = processor.size.get("shortest_edge"), getattr(processor, "crop_size", None)
    resize = short or (processor.size["height"], processor.size["width"])
    side = short or processor.size["height"]
    if crop and getattr(processor, "do_center_crop", False):
        side = crop["height"]
    elif short and short < 384 and getattr(processor, "crop_pct", None):  # ConvNeXt's rule
        resize = int(short / processor.crop_pct)
    view = View(resize, side, _PILLOW[int(processor.resample)]).at_size(size or side)
    preprocess = Preprocess(view, tuple(processor.image_mean), tuple(processor.image_std))
    config = _load(transformers.AutoConfig, name, weights)
    return measured(
        "hf",
        Transformers(transformers.AutoModel.from_config(config).float(), view.crop),
        preprocess,
        source=f"hf://{name.removeprefix('hf:')}/model.safetensors",
        licence="see its model card",
    )


def build(name: str, weights: Path | None, size: int) -> Network:
    if weights is None:
        model = transformers.AutoModel.from_config(_load(transformers.AutoConfig, name, None))
    else:
        model = _load(transformers.AutoModel, name, weights, use_safetensors=True)
    return Transformers(model.float(), size)


def _load(kind: Any, name: str, weights: Path | None, **options: Any) -> Any:
    """From the folder that holds `weights`, or else from the hub."""
    place = str(weights.parent) if weights else name.removeprefix("hf:")
    try:
        return kind.from_pretrained(place, trust_remote_code=False, **options)
    except (OSError, ValueError, RuntimeError) as error:
        raise VidcapError(
            f"cannot load {name} from {weights.parent if weights else 'hf://' + place}: "
            f"{str(error).splitlines()[0]} For a local copy, set weights: FOLDER"
        ) from None
