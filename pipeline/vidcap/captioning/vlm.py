"""A pretrained video-language model as a `System`. It captions as it is, with no training."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import regex
import torch

from vidcap.backbones.pretrained import identity, import_transformers, load, load_model
from vidcap.captioning.system import Caption, ClipFeatures, System
from vidcap.catalog.backbones import PIXELS
from vidcap.catalog.models import VlmSettings
from vidcap.catalog.revisions import REVISIONS
from vidcap.media.jobs import Features
from vidcap.store.recipe import Recipe
from vidcap.support.devices import devices
from vidcap.support.errors import VidcapError
from vidcap.support.files import digest
from vidcap.support.memory import memory_for

_REVISION = 2  # raised by hand when a fix changes the captions
_SENTENCE_END = regex.compile(r"(?<=\w{3}\W?[.!?])\s|\n")  # not after an initial, or "Mr."
_SPECIAL_IDS = ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id")


class VideoLanguageModel(System):
    run_name = "greedy"
    batch_size = 1

    @cached_property
    def settings(self) -> VlmSettings:
        return VlmSettings.model_validate(self.card.model.settings)

    @property
    def recipes(self) -> dict[str, Recipe]:
        return {"whole frames": Recipe(backbone=PIXELS, frames=self.settings.frames)}

    @cached_property
    def cache_key(self) -> str:
        weights = identity(self.settings.checkpoint), REVISIONS["frame_decoder"]
        return digest([self.settings.model_dump(exclude={"checkpoint"}), weights, _REVISION])[:32]

    def caption(self, clips: Sequence[ClipFeatures]) -> list[list[Caption]]:
        return [[self._first_sentence(*clip.features)] for clip in clips]

    @torch.no_grad()
    def _first_sentence(self, frames: Features) -> Caption:
        """Of the model's greedy answer."""
        model, processor = self._model_and_processor
        inputs = self._inputs(frames).to(model.device)
        prompt_length = inputs["input_ids"].shape[1]

        def text_of(ids: torch.Tensor) -> str:
            return str(processor.decode(ids[0, prompt_length:], skip_special_tokens=True)).strip()

        def has_a_sentence(ids: torch.Tensor, *_: object, **__: object) -> torch.Tensor:
            return torch.tensor([bool(_SENTENCE_END.search(text_of(ids)))], device=ids.device)

        with memory_for("the video-language model"):
            result = model.generate(
                **inputs,
                max_new_tokens=self.settings.max_words,
                stopping_criteria=[has_a_sentence],
                return_dict_in_generate=True,
                output_logits=True,
            )
        log_probs = torch.cat(result.logits).log_softmax(-1)
        score = float(log_probs.gather(1, result.sequences[0, prompt_length:, None]).sum())
        text = _SENTENCE_END.split(text_of(result.sequences))[0].strip()
        return Caption(text, score)

    def _inputs(self, frames: Features) -> Any:
        _, processor = self._model_and_processor
        content = [{"type": "video"}, {"type": "text", "text": self.settings.prompt}]
        conversation = [{"role": "user", "content": content}]
        text = processor.apply_chat_template(conversation, add_generation_prompt=True)
        bos = processor.tokenizer.bos_token
        # Times count from the clip's start, as frame numbers at 1,000 frames a second.
        assert frames.span is not None
        start, end = frames.span
        milliseconds = round(1000 * (end - start))
        metadata = {
            "total_num_frames": max(1, milliseconds),
            "fps": 1000,
            "duration": milliseconds / 1000,
            "frames_indices": [max(0, round(1000 * (time - start))) for time in frames.seconds],
        }
        return processor(
            text=text,
            add_special_tokens=not (bos and text.startswith(bos)),
            videos=[[frames.values]],
            video_metadata=[metadata],
            do_sample_frames=False,
            return_tensors="pt",
        )

    @cached_property
    def _model_and_processor(self) -> tuple[Any, Any]:
        processor = load("AutoProcessor", self.settings.checkpoint)
        if not hasattr(processor, "video_processor"):
            raise VidcapError(f"{self.settings.checkpoint} is not a model that reads video")
        for token in processor.tokenizer.get_added_vocab():
            if token.strip() and token in self.settings.prompt:
                raise VidcapError(f"the prompt holds {token}, which the model keeps for itself")
        model = load_model("AutoModelForImageTextToText", self.settings.checkpoint)
        # `generate` takes all that it is not told from here: beams, sampling, penalties, bans.
        special_ids = {name: getattr(model.generation_config, name) for name in _SPECIAL_IDS}
        model.generation_config = import_transformers().GenerationConfig(**special_ids)
        return model.to(devices()[0]), processor
