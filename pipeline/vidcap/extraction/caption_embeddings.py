"""Captions as vectors, such as in an image-text backbone's space. Each is embedded only once."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from vidcap.backbones.pretrained import identity, load_model, load_tokenizer
from vidcap.backbones.resolve import Extractable
from vidcap.catalog.revisions import REVISIONS
from vidcap.store.cache import WorkCache
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest, file_digest
from vidcap.support.progress import note, progress

Vectors = NDArray[np.float32]

_BATCH = 16
_CAPTIONS_IN_A_FILE = 256  # a file for each would take longer to open than to compute


class CachedEncoder(ABC):
    def __init__(self, settings: object, cache: WorkCache | None = None) -> None:
        """`settings` is all that decides the vectors."""
        self._cache = cache or WorkCache()
        self._folder = self._cache.folder / "text" / digest(settings)[:32]

    @abstractmethod
    def _compute(self, captions: Sequence[str]) -> NDArray[np.float16]: ...

    def embed(self, captions: Sequence[str]) -> Vectors:
        """(captions, width), each of length 1."""
        keys = {caption: bytes.fromhex(digest(caption)) for caption in captions}
        known = self._cached()
        lacking = [caption for caption, key in keys.items() if key not in known]
        with progress("embedding captions", len(lacking)) as advance:
            for start in range(0, len(lacking), _CAPTIONS_IN_A_FILE):
                some_captions = lacking[start : start + _CAPTIONS_IN_A_FILE]
                vectors = self._compute(some_captions)
                new = dict(zip(map(keys.__getitem__, some_captions), vectors, strict=True))
                self._keep(new)
                known |= new
                advance(len(new))
        note(f"captions: {len(lacking)} embedded, {len(keys) - len(lacking)} cached")
        return np.stack([known[keys[caption]] for caption in captions]).astype(np.float32)

    def _cached(self) -> dict[bytes, NDArray[np.float16]]:
        """The vectors that are kept. A file is named by its checksum, so damage shows."""
        known: dict[bytes, NDArray[np.float16]] = {}
        for path in sorted(self._folder.glob("*.safetensors")):
            if file_digest(path) == path.stem:
                arrays = safetensors.numpy.load_file(path)
                known |= dict(zip(map(bytes, arrays["keys"]), arrays["vectors"], strict=True))
            else:
                with suppress(OSError):
                    path.unlink()
        return known

    def _keep(self, vectors: dict[bytes, NDArray[np.float16]]) -> None:
        keys = np.frombuffer(b"".join(vectors), np.uint8).reshape(len(vectors), -1)
        content = safetensors.numpy.save({"keys": keys, "vectors": np.stack([*vectors.values()])})
        self._cache.put(
            self._folder / f"{hashlib.sha256(content).hexdigest()}.safetensors", content
        )


class TextEncoder(CachedEncoder):
    def __init__(self, feature: Extractable, cache: WorkCache | None = None) -> None:
        assert feature.embeds_text
        self._feature, recipe = feature, feature.recipe
        assert feature.weights is not None
        self._checkpoint = str(feature.weights.parent.absolute())
        if recipe.commit:  # only the files for features have been downloaded so far
            self._checkpoint = (
                f"{recipe.backbone.removeprefix('hf:').partition('@')[0]}@{recipe.commit}"
            )
        super().__init__(
            [identity(self._checkpoint), recipe.precision, REVISIONS["text_tower"]], cache
        )

    def _compute(self, captions: Sequence[str]) -> NDArray[np.float16]:
        import torch

        from vidcap.running.lanes import cpu_lanes
        from vidcap.support.devices import autocast, number_type

        model, tokenizer = self._model_and_tokenizer
        dtype = number_type(model.device, self._feature.recipe.precision or "auto")
        batches = [
            _tokenized(captions[start : start + _BATCH], tokenizer, model.config)
            for start in range(0, len(captions), _BATCH)
        ]

        def embedded(batch: Any) -> torch.Tensor:
            with torch.no_grad(), autocast(model.device, dtype):
                output = model.get_text_features(**batch.to(model.device))
            return torch.nn.functional.normalize(output.pooler_output.float()).cpu()

        if model.device.type == "cpu":
            with cpu_lanes()[0] as lanes:
                vectors = torch.cat([*lanes.map(embedded, batches)])
        else:
            vectors = torch.cat([*map(embedded, batches)])
        if not vectors.isfinite().all():
            raise VidcapError(f"{self._feature.recipe} gave NaN for a caption: try precision: fp32")
        return vectors.half().numpy()

    @cached_property
    def _model_and_tokenizer(self) -> tuple[Any, Any]:
        from vidcap.support.devices import devices
        from vidcap.support.seeding import seeded

        with seeded(0):  # loading draws random numbers, and a cached caption would draw none
            model = load_model("AutoModel", self._checkpoint, needed=("text_",))
        delattr(model, "audio_model" if model.config.model_type == "clap" else "vision_model")
        return model.to(devices()[0]), load_tokenizer(self._checkpoint)


def _tokenized(captions: Sequence[str], tokenizer: Any, config: Any) -> Any:
    """The tokens as the text tower was trained on them.

    SigLIP's took lower case, padded to full length and not masked. CLAP's is a RoBERTa, which
    minds case, needs a mask and numbers its positions from after the padding token's id.
    """
    is_clap, text = config.model_type == "clap", config.text_config
    return tokenizer(
        [caption if is_clap else caption.lower() for caption in captions],
        padding="max_length" if config.model_type.startswith("siglip") else "longest",
        max_length=text.max_position_embeddings - (text.pad_token_id + 1 if is_clap else 0),
        truncation=True,
        return_attention_mask=is_clap,
        return_token_type_ids=False,
        return_tensors="pt",
    )
