"""What a video-language model is asked about a clip, as token ids with places for the frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from vidcap.support.errors import VidcapError

# The processor writes the prompt. It is given a stand-in for each frame, whose tokens are cached.
_PIXEL = np.zeros((1, 1, 3), np.uint8)
_AS_GIVEN = {"do_resize": False, "input_data_format": "channels_last"}


class Prompts:
    def __init__(self, processor: Any, question: str) -> None:
        for token in processor.tokenizer.get_added_vocab():
            if token.strip() and token in question:
                raise VidcapError(f"the prompt holds {token}, which the model keeps for itself")
        self._processor, self._question = processor, question

    def of_video(self, seconds: Sequence[float], duration: float) -> list[int]:
        """It tells the clip's duration and each frame's time, as in the model's own training."""
        metadata = {  # times are frame numbers at 1,000 frames a second
            "total_num_frames": max(1, round(1000 * duration)),
            "fps": 1000,
            "duration": round(duration, 3),
            "frames_indices": [max(0, round(1000 * time)) for time in seconds],
        }
        video = np.stack([_PIXEL] * len(seconds))
        return self._ids(
            ["video"], videos=[[video]], video_metadata=[metadata], do_sample_frames=False
        )

    def of_pictures(self, count: int) -> list[int]:
        """The frames alone, which saves some 35 tokens."""
        return self._ids(["image"] * count, images=[[_PIXEL] * count], do_image_splitting=False)

    def _ids(self, kinds: Sequence[str], **media: Any) -> list[int]:
        content = [*({"type": kind} for kind in kinds), {"type": "text", "text": self._question}]
        conversation = [{"role": "user", "content": content}]
        text = self._processor.apply_chat_template(conversation, add_generation_prompt=True)
        bos = self._processor.tokenizer.bos_token
        has_bos = bool(bos and text.startswith(bos))
        inputs = self._processor(text=text, add_special_tokens=not has_bos, **media, **_AS_GIVEN)
        return [int(id) for id in inputs["input_ids"][0]]
