"""The sentence model that Support and Coverage are measured with."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vidcap.backbones.pretrained import INSTALL_THE_EXTRA, load_model, load_tokenizer
from vidcap.catalog.revisions import REVISIONS
from vidcap.extraction.caption_embeddings import CachedEncoder, Vectors
from vidcap.scoring.language import Language
from vidcap.scoring.meaning import Tokens
from vidcap.scoring.metrics import MEANING_METRICS
from vidcap.support.errors import VidcapError
from vidcap.support.progress import note

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
MULTILINGUAL = (
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
)

_BATCH = 32


def needs_sentence_model(metrics: Iterable[str]) -> bool:
    """It is an error if they do, and the extra is not installed."""
    keys = [key for key in metrics if key in MEANING_METRICS]
    if keys and not find_spec("transformers"):
        raise VidcapError(f"{keys[0]} needs an extra: {INSTALL_THE_EXTRA}")
    return bool(keys)


def checkpoint_for(language: Language) -> str:
    return ENGLISH if language.is_english else MULTILINGUAL


def sentence_model_for(metrics: Iterable[str], language: Language) -> "SentenceEncoder | None":
    if not needs_sentence_model(metrics):
        return None
    return SentenceEncoder(checkpoint_for(language))


class SentenceEncoder(CachedEncoder):
    """It computes in float32 on every device, so that machines agree on a score."""

    def __init__(self, checkpoint: str) -> None:
        super().__init__([checkpoint, REVISIONS["sentence_model"]])
        self._checkpoint, self._can_keep = checkpoint, True
        repository, commit = checkpoint.split("@")
        self.name = f"{repository}@{commit:.8}"

    def embed_tokens(self, sentences: Sequence[str]) -> list[Tokens]:
        import torch

        from vidcap.running.lanes import cpu_lanes

        model, tokenizer = self._model_and_tokenizer
        by_length = sorted(sentences, key=len)  # so that a batch has little padding
        batches = [
            tokenizer(
                by_length[start : start + _BATCH],
                padding=True,
                truncation=True,
                max_length=model.config.max_position_embeddings,
                return_offsets_mapping=True,
                return_tensors="pt",
            )
            for start in range(0, len(by_length), _BATCH)
        ]

        def embedded(batch: Any) -> list[Tokens]:
            spans, is_token = batch.pop("offset_mapping").numpy(), batch["attention_mask"].bool()
            with torch.no_grad():
                vectors = model(**batch.to(model.device)).last_hidden_state.cpu().numpy()
            rows = enumerate(is_token.numpy())
            return [Tokens(vectors[row, kept], spans[row, kept]) for row, kept in rows]

        with cpu_lanes()[0] as lanes:
            outputs = (lanes.map if model.device.type == "cpu" else map)(embedded, batches)
            tokens = dict(zip(by_length, (row for rows in outputs for row in rows), strict=True))
        return [tokens[sentence] for sentence in sentences]

    def embed(self, captions: Sequence[str]) -> Vectors:
        """In order of length, since only a few hundred are batched together."""
        by_length = sorted(dict.fromkeys(captions), key=len)
        rows = {caption: row for row, caption in enumerate(by_length)}
        return super().embed(by_length)[[rows[caption] for caption in captions]]

    def _compute(self, captions: Sequence[str]) -> NDArray[np.float16]:
        means = np.stack([tokens.vectors.mean(0) for tokens in self.embed_tokens(captions)])
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True), np.float16)

    def _keep(self, vectors: dict[bytes, NDArray[np.float16]]) -> None:
        """Scoring goes on in a folder that cannot be written."""
        try:
            if self._can_keep:
                super()._keep(vectors)
        except VidcapError:
            self._can_keep = False
            note(
                f"cannot write to the work cache {self._cache.folder}, so the references will be "
                "embedded again next time. VIDCAP_CACHE names another folder"
            )

    @cached_property
    def _model_and_tokenizer(self) -> tuple[Any, Any]:
        from vidcap.support.devices import devices

        model = load_model("AutoModel", self._checkpoint)
        return model.to(devices()[0]), load_tokenizer(self._checkpoint)
