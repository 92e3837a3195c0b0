"""`hf:NAME`: an image model of transformers, or the vision tower of a CLIP, SigLIP or SmolVLM2.

`hf_video.py` and `hf_sound.py` have the networks for video and sound. A name may end in @COMMIT.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from vidcap.backbones import hf_sound, hf_video
from vidcap.backbones.hf_preprocess import PILLOW_FILTERS, is_reproduced, preprocess_of
from vidcap.backbones.network import Network, grid_of, measured
from vidcap.backbones.pretrained import VIDEO_LANGUAGE_MODELS, import_transformers, load, pinned
from vidcap.backbones.weights import (
    SHARD_INDEX,
    SINGLE_FILE,
    VIDEO_PROCESSOR,
    fetch,
    fetch_processor,
    hub_source,
)
from vidcap.catalog.backbones import SOUND_EVENT_MODELS, TOKENS, VIDEO_MODELS, Backbone
from vidcap.catalog.preprocess import Preprocess, View
from vidcap.support.errors import VidcapError, some

transformers = import_transformers("an hf: backbone")

_IMAGE_TEXT_MODELS = ("clip", "siglip")  # SigLIP 2 of one size is a siglip
_WITH_POOLING = ("VisionModelWithProjection", "ForVideoClassification")
_INSTEAD = "Choose another checkpoint, or wrap this one as a module:factory backbone"


class Transformers(Network):
    def __init__(self, model: Any, size: int) -> None:
        super().__init__()
        self.tower = getattr(model, "vision_model", model)
        self.projection = getattr(model, "visual_projection", None)
        config = self.tower.config
        # ViT's pooler is untrained in its classifiers' checkpoints; they use the class token.
        self._class_token = config.model_type in ("vit", "deit")
        if self._class_token:
            self.tower.pooler = None
        resized = getattr(config, "image_size", size) != size
        takes_option = "interpolate_pos_encoding" in signature(self.tower.forward).parameters
        self._options = {"interpolate_pos_encoding": True} if resized and takes_option else {}
        self._mae_patches = 0
        if config.model_type == "vit_mae":
            config.mask_ratio = 0.0
            self._mae_patches = (size // config.patch_size) ** 2

    def forward(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        options: dict[str, Any] = dict(self._options)
        if self._mae_patches:  # ViT-MAE sorts its patches by this noise, even to mask none
            in_order = torch.arange(self._mae_patches, device=pixels.device)
            options["noise"] = in_order.expand(len(pixels), -1)
        output = self.tower(pixel_values=pixels, **options)
        last = output.last_hidden_state
        pool = last[:, 0] if self._class_token else getattr(output, "pooler_output", None)
        grid = grid_of(last) if last.ndim == 3 else last
        pool = grid.mean((2, 3)) if pool is None else pool.flatten(1)
        if self.projection is None:
            return {"map": grid, "pool": pool}
        return {"map": grid, "pool": self.projection(pool), "before_projection": pool}

    def pooling_parts(self) -> tuple[object, ...]:
        return getattr(self.tower, "pooler", None), self.projection


class VisionTower(Transformers):
    """A video-language model's tower and connector, which make a frame into a grid of tokens."""

    def __init__(self, model: Any, size: int) -> None:
        super().__init__(model, size)
        self.connector = model.connector
        # No patch is padding. An exported graph would keep the mask, at a quarter of its time.
        self.tower.encoder.register_forward_pre_hook(
            lambda _, args, named: (args, named | {"attention_mask": None}), with_kwargs=True
        )

    def forward(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        grid = grid_of(self.connector(self.tower(pixel_values=pixels).last_hidden_state))
        return {TOKENS: grid, "map": grid, "pool": grid.mean((2, 3))}


def describe(name: str, weights: Path | None, size: int | None) -> Backbone:
    source = hub_source(name.removeprefix("hf:"))
    return replace(_described(name, weights, size), source=source, licence="see its model card")


def _described(name: str, weights: Path | None, size: int | None) -> Backbone:
    config = _config(name, weights)
    if config.model_type in hf_sound.SPEECH_MODELS:
        return hf_sound.describe_speech(config)
    if config.model_type in SOUND_EVENT_MODELS:
        processor = load("AutoFeatureExtractor", _processor_folder(name, weights))
        return hf_sound.describe_events(config, processor)
    if config.model_type in VIDEO_MODELS:
        return hf_video.describe(config, _video_processor(_processor_folder(name, weights)), size)
    _require_still_images(name, config)
    processor = load("AutoImageProcessor", _processor_folder(name, weights))
    if config.model_type in VIDEO_LANGUAGE_MODELS:
        return _describe_tower(config, processor, size)
    # Revision 1 masked ViT-MAE's patches at random, and left out a lone tower's projection.
    same_layers = {
        "map": "map",
        "pool": "before_projection" if _pooling_class(config) else "pool",
    }
    try:
        preprocess = preprocess_of(processor, size)
        return measured(
            "hf",
            Transformers(_untrained(config), preprocess.view.crop),
            preprocess,
            embeds_text=config.model_type in _IMAGE_TEXT_MODELS,
            revision_1_layers={} if config.model_type == "vit_mae" else same_layers,
            is_crop_reproduced=is_reproduced(processor),
        )
    except (TypeError, ValueError, AttributeError, LookupError, RuntimeError) as error:
        raise VidcapError(
            f"{name} ({config.model_type}) does not turn one square image into a grid of features "
            f"({error!s:.160}). {_INSTEAD}"
        ) from None


def _describe_tower(config: Any, processor: Any, size: int | None) -> Backbone:
    """A frame of video is squashed to a square, and is not cut into tiles as a photograph is."""
    side, width = config.vision_config.image_size, config.text_config.hidden_size
    if size not in (None, side):
        raise VidcapError(f"its language model reads frames of {side} pixels: leave out size")
    view = View((side, side), side, PILLOW_FILTERS[int(processor.resample)])
    return Backbone(
        "hf",
        Preprocess(view, tuple(processor.image_mean), tuple(processor.image_std)),
        maps={"map": width, TOKENS: width},
        vectors={"pool": width},
        has_tokens=True,
        token_grid=side // config.vision_config.patch_size // config.scale_factor,
    )


def build(name: str, weights: Path | None, size: int) -> Network:
    config = _config(name, weights)
    kind: Callable[[Any, int], Network] = Transformers
    if config.model_type in VIDEO_LANGUAGE_MODELS:
        kind = VisionTower
    elif config.model_type in VIDEO_MODELS:
        kind = hf_video.VideoTransformer
    if weights is None:
        return kind(_untrained(config), size)
    if weights.name not in (SINGLE_FILE, SHARD_INDEX):  # transformers would read another file
        raise VidcapError(f"{weights}: {name} needs a folder with {SINGLE_FILE}, or with shards")
    model, loading = load(
        _pooling_class(config) or "AutoModel",
        str(weights.parent.absolute()),
        use_safetensors=True,
        dtype=torch.float32,  # while it loads, its type is torch's default in every thread
        output_loading_info=True,
        ignore_mismatched_sizes=True,  # so that they are listed, and can be named below
    )
    network = kind(model, size)
    not_loaded = {*loading["missing_keys"], *(key for key, *_ in loading["mismatched_keys"])}
    if lacking := sorted(not_loaded & _keys_of(model, network)):
        problem = (
            f"{weights} lacks or misshapes {some(lacking)}, which would be filled with random "
            f"numbers. It is not a whole checkpoint of {type(model).__name__}"
        )
        if not set(lacking) <= _keys_of(model, *network.pooling_parts()):
            raise VidcapError(problem)
        network.why_no_pool = f"{problem}. layer: map does not need them"
    return network


def _keys_of(model: Any, *parts: object) -> set[str]:
    """The model's names for the tensors of some of its parts."""
    modules = [part for part in parts if isinstance(part, torch.nn.Module)]
    wanted = {id(t) for module in modules for t in module.state_dict(keep_vars=True).values()}
    return {
        key
        for key, tensor in model.state_dict(keep_vars=True).items()
        if id(tensor) in wanted and not key.endswith("num_batches_tracked")
    }


def _require_still_images(name: str, config: Any) -> None:
    vision = getattr(config, "vision_config", config)
    if hasattr(vision, "num_frames") or hasattr(vision, "frames_per_clip"):
        raise VidcapError(
            f"{name} ({config.model_type}) is a video model that vidcap does not know. It knows "
            f"{', '.join(VIDEO_MODELS)}. {_INSTEAD}"
        )
    if vision.model_type == "siglip2_vision_model":
        raise VidcapError(
            f"{name} is a NaFlex model, which takes patches at each picture's own shape, and hf: "
            "backbones take square frames. Choose a SigLIP 2 of one size, such as "
            "hf:google/siglip2-base-patch16-224"
        )


def _pooling_class(config: Any) -> str | None:
    """`AutoModel` would leave out the projection, norm or pooler that it was saved with."""
    names = [name for name in config.architectures or () if name.endswith(_WITH_POOLING)]
    return names[0] if names and hasattr(transformers, names[0]) else None


def _untrained(config: Any) -> Any:
    if pooling_class := _pooling_class(config):
        return getattr(transformers, pooling_class)._from_config(config, dtype=torch.float32)
    return transformers.AutoModel.from_config(config, dtype=torch.float32)


def _config(name: str, weights: Path | None) -> Any:
    """The one beside `weights`, or else the hub's."""
    file = weights or fetch(hub_source(pinned(name.removeprefix("hf:")), "config.json"))
    return load("AutoConfig", str(file.parent.absolute()))


def _processor_folder(name: str, weights: Path | None) -> str:
    folder = weights.parent if weights else fetch_processor(pinned(name.removeprefix("hf:")))
    return str(folder.absolute())


def _video_processor(folder: str) -> Any:
    """Most video models were published with an image processor, which takes lists of frames."""
    is_for_videos = Path(folder, VIDEO_PROCESSOR).is_file()
    return load("AutoVideoProcessor" if is_for_videos else "AutoImageProcessor", folder)
