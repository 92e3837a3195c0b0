"""`hf:NAME` for video: VideoMAE, V-JEPA 2, TimeSformer, ViViT and X-CLIP."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from torch import Tensor

from vidcap.backbones.hf_preprocess import is_reproduced, preprocess_of
from vidcap.backbones.network import Network
from vidcap.catalog.backbones import VIDEO_MODELS, Backbone
from vidcap.support.errors import VidcapError


class VideoTransformer(Network):
    """`pool` is the vector that a checkpoint's head reads, and `map` is a mean over time."""

    def __init__(self, model: Any, size: int) -> None:
        super().__init__()
        self._kind = kind = model.config.model_type
        self._has_class_token = kind not in ("videomae", "vjepa2")
        self._side = size // _patch_side(model.config)
        self.tower = model.base_model
        # Only classifiers have these two, trained with their heads.
        self.norm = getattr(model, "fc_norm", None)
        self.pooler = getattr(model, "pooler", None) if kind == "vjepa2" else None
        if kind == "vjepa2":
            self.tower = self.tower.encoder
        elif kind == "vivit":  # its classifiers read the class token, and have no pooler
            self.tower.pooler = None
        elif kind == "xclip":
            del model.text_model, model.text_projection, model.prompts_generator

    def forward(self, pixels: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        frames, batch = pixels.transpose(1, 2), len(pixels)
        encode = self.tower.get_video_features if self._kind == "xclip" else self.tower
        output = encode(frames)
        # (batch, sequences, tokens, width). X-CLIP has a sequence for each frame.
        tokens = output.last_hidden_state.unflatten(0, (batch, -1))
        patches = tokens[:, :, 1:] if self._has_class_token else tokens
        places, width = self._side**2, tokens.shape[-1]
        if self._kind == "timesformer" and tokens.shape[1] == 1:  # it lists each place's times
            grid = patches.reshape(batch, places, -1, width).mean(2)
        else:
            grid = patches.reshape(batch, -1, places, width).mean(1)
        if self._kind == "xclip":
            pool = output.pooler_output
        elif self._has_class_token:
            pool = tokens[:, :, 0].mean(1)
        elif self.pooler:
            pool = self.pooler(output.last_hidden_state)
        else:
            pool = self.norm(grid.mean(1)) if self.norm else grid.mean(1)
        return {"map": grid.mT.unflatten(2, (self._side, self._side)), "pool": pool}

    def pooling_parts(self) -> tuple[object, ...]:
        return self.norm, self.pooler


def describe(config: Any, processor: Any, size: int | None) -> Backbone:
    """From the configuration alone, since one window through V-JEPA 2 takes a CPU minutes."""
    vision = getattr(config, "vision_config", config)
    if config.model_type == "vjepa2":
        window, side = vision.frames_per_clip, vision.crop_size
    else:
        window, side = vision.num_frames, vision.image_size
    if size not in (None, side):
        raise VidcapError(f"this video model takes frames of {side} pixels: leave out size")
    preprocess = preprocess_of(processor, None)
    if preprocess.view.crop != side:
        raise VidcapError(
            f"this video model takes frames of {side} pixels, and the processor that was saved "
            f"with it makes them {preprocess.view.crop}. Save the model's own processor there"
        )
    embeds_text = config.model_type == "xclip"
    return Backbone(
        "hf",
        replace(preprocess, window=window, window_fps=VIDEO_MODELS[config.model_type](window)),
        maps={"map": vision.hidden_size},
        vectors={"pool": config.projection_dim if embeds_text else vision.hidden_size},
        is_crop_reproduced=is_reproduced(processor),
        embeds_text=embeds_text,
    )


def _patch_side(config: Any) -> int:
    if config.model_type == "vivit":
        return int(config.tubelet_size[-1])
    return int(getattr(config, "vision_config", config).patch_size)
