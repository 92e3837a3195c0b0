"""A pretrained network that is frozen, but for low-rank adapters (Hu et al., 2022)."""

from typing import Any

import torch
from torch import Tensor, nn

from vidcap.backbones.pretrained import import_extra, weights_checksum
from vidcap.support.errors import VidcapError


class Adaptable(nn.Module):
    """Only the adapters are saved, with a checksum of the weights that they were trained on."""

    checksum: Tensor

    def __init__(self, checkpoint: str, network: Any) -> None:
        super().__init__()
        self.checkpoint, self.network = checkpoint, network

    def add_adapters(self, rank: int, layers: nn.Module, is_transposed: bool = False) -> None:
        """Beside every matrix in `layers`, which are the network or a part of it."""
        peft = import_extra("peft")
        for part in layers.modules():
            if isinstance(part, nn.Dropout):
                part.p = 0.0  # it is slow on a CPU, and few weights are trained
        adapters = peft.LoraConfig(
            r=rank, lora_alpha=2 * rank, target_modules="all-linear", fan_in_fan_out=is_transposed
        )
        peft.inject_adapter_in_model(adapters, layers)
        checksum = bytes.fromhex(weights_checksum(self.checkpoint))
        self.register_buffer("checksum", torch.tensor([*checksum]))
        self.register_state_dict_post_hook(_leave_out_frozen)  # type: ignore[no-untyped-call]

    def frozen(self, prefix: str) -> dict[str, Tensor]:
        tensors = self.network.state_dict(prefix=f"{prefix}network.")
        return {name: tensor for name, tensor in tensors.items() if ".lora_" not in name}

    def _load_from_state_dict(
        self, state_dict: dict[str, Tensor], prefix: str, *args: Any, **options: Any
    ) -> None:
        if state_dict.get(f"{prefix}checksum", self.checksum).tolist() != self.checksum.tolist():
            raise VidcapError(
                f"the weights of {self.checkpoint} are not those that this model was trained on"
            )
        state_dict.update(self.frozen(prefix))
        super()._load_from_state_dict(state_dict, prefix, *args, **options)


def _leave_out_frozen(
    model: Adaptable, state_dict: dict[str, Tensor], prefix: str, metadata: object
) -> None:
    for name in model.frozen(prefix):
        del state_dict[name]
