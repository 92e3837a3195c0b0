"""What the weights in an earlier release's model folder lack."""

import torch
from torch import Tensor, nn

from vidcap.models.adapted import AdaptedModel, Scales


def migrated(weights: dict[str, Tensor], model: nn.Module) -> dict[str, Tensor]:
    """Adapters that were saved without their family's scales were trained without them."""
    adapted = (name for name, part in model.named_modules() if isinstance(part, AdaptedModel))
    return {f"{name}._extra_state": torch.tensor(Scales()) for name in adapted} | weights
