"""Any timm model, convolutional or transformer, with the preprocessing recorded beside it."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import timm
from timm.models import VGG
from torch import Tensor
from torch.nn import functional as F

from vidcap.backbones.network import Network, grid_of, measured
from vidcap.catalog.backbones import BACKBONES, VGG_ALIASES, Backbone
from vidcap.catalog.preprocess import Preprocess, View
from vidcap.support.errors import VidcapError, unknown


class Timm(Network):
    """Besides `map` and `pool`, a convolutional model has `stage0`, `stage1` and so on.

    A VGG also has `fc6`.
    """

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        outputs = {}
        if set(layers) - {"map", "pool", "fc6"}:
            last, stages = self.model.forward_intermediates(pixels)
            outputs = {f"stage{place}": stage for place, stage in enumerate(stages)}
        else:
            last = self.model.forward_features(pixels)
        outputs["pool"] = self.model.forward_head(last, pre_logits=True)
        if "fc6" in layers:
            outputs["fc6"] = self._fc6(last)
        if last.ndim == 3:
            outputs["map"] = grid_of(last[:, getattr(self.model, "num_prefix_tokens", 0) :])
        else:
            is_channels_last = getattr(self.model, "output_fmt", None) == "NHWC"
            outputs["map"] = last.permute(0, 3, 1, 2) if is_channels_last else last
        return outputs

    def _fc6(self, pool5: Tensor) -> Tensor:
        """The first half of timm's head, which stretches a small map to its 7x7 kernel."""
        fc6 = self.model.pre_logits.fc1
        if pool5.shape[-1] < fc6.kernel_size[-1]:
            pool5 = F.adaptive_avg_pool2d(pool5, fc6.kernel_size)
        return F.relu(fc6(pool5)).mean((2, 3))


def describe(name: str, weights: Path | None, size: int | None) -> Backbone:
    config = _config(name)
    side = config.input_size[-1]
    resize = int(side / config.crop_pct)
    view = View(
        (resize, resize) if config.crop_mode == "squash" else resize, side, config.interpolation
    )
    preprocess = Preprocess(view.at_size(size or side), tuple(config.mean), tuple(config.std))
    network = build(name, None, size or side)
    has_stages = hasattr(network.model, "forward_intermediates")
    is_vgg = isinstance(network.model, VGG)
    hub_id = (
        config.hf_hub_id
        and f"hf://{config.hf_hub_id}/{config.hf_hub_filename or 'model.safetensors'}"
    )
    return measured(
        "timm_model",
        network,
        preprocess,
        [name for name, is_there in {"stages": has_stages, "fc6": is_vgg}.items() if is_there],
        aliases=VGG_ALIASES if is_vgg else {},
        right_name=_quickgelu_name(name, config),
        source=hub_id or config.url or None,
        licence=config.license or "see its model card",
    )


def build(name: str, weights: Path | None, size: int) -> Timm:
    config = _config(name)
    options: dict[str, Any] = {"img_size": size} if config.fixed_input_size else {}
    if weights is None:
        return Timm(timm.create_model(name, **options))
    try:
        overlay = {"file": str(weights), "custom_load": weights.suffix == ".npz"}
        return Timm(timm.create_model(name, True, pretrained_cfg_overlay=overlay, **options))
    except Exception as error:  # timm passes on whatever its loaders raise
        raise VidcapError(f"{weights} is not a checkpoint of {name}: {error!s:.200}") from None


def _quickgelu_name(name: str, config: Any) -> str | None:
    """timm has two names for CLIP weights that were trained with QuickGELU. One builds GELU."""
    if "quickgelu" in name or not any("QuickGELU" in remark for remark in config.notes or ()):
        return None
    return f"{config.architecture}.{config.tag}".replace("_clip_", "_clip_quickgelu_")


def _config(name: str) -> Any:
    if timm.is_model(name):
        try:
            return timm.get_pretrained_cfg(name)
        except RuntimeError:
            tags = timm.list_pretrained(name.partition(".")[0] + ".*")
            raise VidcapError(unknown("backbone", name, tags)) from None
    near = get_close_matches(name, timm.list_models() + timm.list_pretrained(), n=3)
    others = ["any timm model", "hf:NAME", "module:factory"]
    raise VidcapError(unknown("backbone", name, [*BACKBONES, *near, *others]))
