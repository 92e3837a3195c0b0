"""A pretrained language model that is frozen, but for low-rank adapters (Hu et al., 2022)."""

from typing import Any

import torch
from torch import Tensor, nn

from vidcap.backbones.pretrained import import_extra, load_model, weights_checksum
from vidcap.support.errors import VidcapError

# For each layer, its keys and its values: (videos, rows, heads, tokens, width).
Past = tuple[tuple[Tensor, Tensor], ...]


class AdaptedModel(nn.Module):
    """Only the adapters are saved, with a checksum of the weights that they were trained on."""

    checksum: Tensor

    def __init__(self, checkpoint: str, rank: int) -> None:
        super().__init__()
        peft = import_extra("peft", "language_model")
        self.checkpoint = checkpoint
        whole = load_model("AutoModelForCausalLM", checkpoint)
        if whole.get_output_embeddings().weight is not whole.get_input_embeddings().weight:
            raise VidcapError(
                f"{checkpoint} reads and writes with different embeddings. language_model needs "
                "one that shares them, as GPT-2 and SmolLM2 do"
            )
        self.network = whole.base_model
        for part in self.network.modules():
            if isinstance(part, nn.Dropout):
                part.p = 0.0  # it is slow on a CPU, and few weights are trained
        adapters = peft.LoraConfig(
            r=rank,
            lora_alpha=2 * rank,
            target_modules="all-linear",
            fan_in_fan_out=whole.config.model_type == "gpt2",  # it stores its matrices transposed
        )
        peft.inject_adapter_in_model(adapters, self.network)
        self.register_buffer(
            "checksum", torch.tensor([*bytes.fromhex(weights_checksum(checkpoint))])
        )
        self.register_state_dict_post_hook(_leave_out_frozen)  # type: ignore[no-untyped-call]

    @property
    def embeddings(self) -> Tensor:
        """(tokens, width)"""
        weight: Tensor = self.network.get_input_embeddings().weight
        return weight

    def forward_masked(self, inputs: Tensor, positions: Tensor, sees: Tensor) -> Tensor:
        """The outputs for (videos, tokens, width). Token i attends to j if `sees[:, i, j]`."""
        blocked = torch.zeros_like(sees, dtype=inputs.dtype).masked_fill(~sees, -torch.inf)
        result = self.network(
            inputs_embeds=inputs,
            position_ids=positions,
            attention_mask=blocked[:, None],
            use_cache=False,
        )
        outputs: Tensor = result.last_hidden_state
        return outputs

    def forward_cached(self, inputs: Tensor, past: Past = ()) -> tuple[Tensor, Past]:
        """The last output for (videos, rows, tokens, width) after `past`, and the new past."""
        cache = import_extra("transformers").DynamicCache()
        for layer, (keys, values) in enumerate(past):
            cache.update(keys.flatten(0, 1), values.flatten(0, 1), layer)
        result = self.network(inputs_embeds=inputs.flatten(0, 1), cache=cache, use_cache=True)

        def by_video(tensor: Tensor) -> Tensor:
            return tensor.reshape(*inputs.shape[:2], *tensor.shape[1:])

        past = tuple((by_video(layer.keys), by_video(layer.values)) for layer in cache.layers)
        return by_video(result.last_hidden_state[:, -1]), past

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
    model: AdaptedModel, state_dict: dict[str, Tensor], prefix: str, metadata: object
) -> None:
    for name in model.frozen(prefix):
        del state_dict[name]
