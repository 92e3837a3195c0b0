"""Any family of causal language models, with adapters, run from embeddings."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from vidcap.backbones.pretrained import import_extra, load_model
from vidcap.models.adapters import Adaptable
from vidcap.support.errors import VidcapError

# For each layer, its keys and its values: (videos, rows, heads, tokens, width).
Past = tuple[tuple[Tensor, Tensor], ...]

_WINDOW_KEYS = ("sliding_window", "window_size", "attention_chunk_size")
_CANNOT_STEP = "it cannot step from embeddings and cached attention alone"
_TOLERANCE = 1e-3  # as a share of the logits' spread


class Scales(NamedTuple):
    """What a family does around its layers, as Gemma, Granite and Cohere do."""

    embeddings: float = 1.0
    logits: float = 1.0
    soft_cap: float = 0.0  # of the logits; 0 is none


class AdaptedModel(Adaptable):
    def __init__(self, checkpoint: str, rank: int) -> None:
        whole = load_model("AutoModelForCausalLM", checkpoint)
        super().__init__(checkpoint, whole.base_model)
        embedding, head = whole.get_input_embeddings(), whole.get_output_embeddings()
        if head is None or head.weight is not embedding.weight:
            raise VidcapError(
                f"{checkpoint} reads and writes with different embeddings. language_model needs "
                "one that shares them, as GPT-2 and SmolLM2 do"
            )
        config = whole.config.get_text_config()
        self.scales = Scales(
            float(getattr(embedding, "embed_scale", 1)),
            (getattr(config, "logit_scale", None) or 1) / getattr(config, "logits_scaling", 1),
            getattr(config, "final_logit_softcapping", None) or 0,
        )
        token_ids = torch.linspace(0, len(embedding.weight) - 1, 12).long()[1:-1].view(2, 5)
        token_ids[1, 0] = token_ids[0, 0]  # like two captions of a video, they share their start
        self._problem = self._disagreement(whole, token_ids, self._stepped_outputs)
        if self._problem and self._problem.startswith(_CANNOT_STEP):  # so no folder has it either
            self.require_agreement()
        # `forward_masked` knows no attention windows, and ALiBi models ignore its positions.
        self.max_masked_tokens = min(getattr(config, key, None) or math.inf for key in _WINDOW_KEYS)
        if self._disagreement(whole, token_ids, self._masked_outputs):
            self.max_masked_tokens = 0
        self.add_adapters(rank, self.network, is_transposed=whole.config.model_type == "gpt2")

    @property
    def embeddings(self) -> Tensor:
        """(tokens, width)"""
        weight: Tensor = self.network.get_input_embeddings().weight
        return weight

    def forward_masked(self, inputs: Tensor, positions: Tensor, sees: Tensor) -> Tensor:
        """The outputs for (videos, tokens, width). Token i attends to j if `sees[:, i, j]`."""
        blocked = torch.zeros_like(sees, dtype=inputs.dtype).masked_fill(~sees, -torch.inf)
        result = self.network(
            inputs_embeds=inputs * self.scales.embeddings,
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
        scaled = inputs.flatten(0, 1) * self.scales.embeddings
        result = self.network(inputs_embeds=scaled, cache=cache, use_cache=True)

        def by_video(tensor: Tensor) -> Tensor:
            return tensor.reshape(*inputs.shape[:2], *tensor.shape[1:])

        past = tuple((by_video(layer.keys), by_video(layer.values)) for layer in cache.layers)
        return by_video(result.last_hidden_state[:, -1]), past

    def require_agreement(self) -> None:
        if self._problem:
            raise VidcapError(
                f"language_model cannot run {self.checkpoint} as transformers does: "
                f"{self._problem}. Choose a decoder with attention in every layer and no other "
                "state, such as openai-community/gpt2 or HuggingFaceTB/SmolLM2-135M"
            )

    def scale_logits(self, products: Tensor) -> Tensor:
        """The logits, from the products of outputs and embeddings."""
        logits, cap = products * self.scales.logits, self.scales.soft_cap
        return cap * (logits / cap).tanh() if cap else logits

    def _disagreement(
        self, whole: nn.Module, token_ids: Tensor, last_outputs: Callable[[Tensor], Tensor]
    ) -> str | None:
        """How the logits after each row of tokens differ from those of transformers' own pass."""
        try:
            expected = whole(input_ids=token_ids, use_cache=False).logits[:, -1]
            # A video's tokens are not in the table, in which Gemma 4 looks its inputs up.
            outputs = last_outputs(self.embeddings[token_ids] * (1 + 1e-6))
            gap = (self.scale_logits(outputs @ self.embeddings.T) - expected).abs().max()
        except Exception as error:  # each family fails in a way of its own
            return f"{_CANNOT_STEP} ({error!r:.100})"
        is_close = gap <= _TOLERANCE * expected.std(-1).mean()
        return None if is_close else f"its logits differ by up to {gap:.2g}"

    def _stepped_outputs(self, inputs: Tensor) -> Tensor:
        _, past = self.forward_cached(inputs[None, :, :-1])
        return self.forward_cached(inputs[None, :, -1:], past)[0][0]

    def _masked_outputs(self, inputs: Tensor) -> Tensor:
        """Two rows in one pass, after the first token that they share."""
        length = inputs.shape[1]
        packed = torch.cat([inputs[0], inputs[1, 1:]])
        positions = torch.cat([torch.arange(length), torch.arange(1, length)])
        sees = torch.ones(len(packed), len(packed), dtype=torch.bool).tril()
        sees[length:, 1:length] = False
        return self.forward_masked(packed[None], positions[None], sees[None])[0, [length - 1, -1]]

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.scales, dtype=torch.float64)

    def set_extra_state(self, state: Tensor) -> None:
        self.scales = Scales(*state.tolist())
