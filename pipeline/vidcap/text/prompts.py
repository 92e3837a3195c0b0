"""What a video-language model is asked about a clip, as token ids with places for the frames."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from vidcap.support.errors import VidcapError

# The processor writes the prompt. It is given a stand-in for each frame, whose tokens are cached.
_PIXEL = np.zeros((1, 1, 3), np.uint8)
_AS_GIVEN = {"do_resize": False, "input_data_format": "channels_last"}

MOST_SPEECH = 1000  # characters in a prompt: about a minute of talk
# Every chat template marks its own tokens with brackets or symbols, as in <|im_end|> and [INST].
_MARKING_CATEGORIES = ("Ps", "Pe", "Sm", "So", "Sk", "Cc", "Cf")


def with_quoted_speech(question: str, speech: str) -> str:
    """The question, after the start of what is said. That cannot leave its quotation marks."""
    kept = (
        " " if unicodedata.category(sign) in _MARKING_CATEGORIES and sign not in "+=" else sign
        for sign in speech.replace('"', "'")
    )
    words = " ".join("".join(kept).split())
    if len(words) > MOST_SPEECH:
        words = words[:MOST_SPEECH] + "..."
    return f'The speech in the video is: "{words}"\n{question}' if words else question


def check_question(processor: Any, question: str) -> None:
    for token in processor.tokenizer.get_added_vocab():
        if token.strip() and token in question:
            raise VidcapError(f"the prompt holds {token}, which the model keeps for itself")


def video_metadata(seconds: Iterable[float], duration: float) -> dict[str, Any]:
    """The frames' times for a processor, which takes them as numbers at 1,000 frames a second."""
    return {
        "total_num_frames": max(1, round(1000 * duration)),
        "fps": 1000,
        "duration": round(duration, 3),
        "frames_indices": [max(0, round(1000 * time)) for time in seconds],
    }


def chat_text(processor: Any, kinds: Sequence[str], question: str) -> str:
    """The question in the model's chat template, after a place for each "image" or "video"."""
    content = [*({"type": kind} for kind in kinds), {"type": "text", "text": question}]
    conversation = [{"role": "user", "content": content}]
    text: str = processor.apply_chat_template(
        conversation, add_generation_prompt=True, enable_thinking=False
    )
    return text


def chat_inputs(processor: Any, texts: Sequence[str], **options: Any) -> Any:
    """The model's inputs. A template that writes the first token gets no second one."""
    bos = processor.tokenizer.bos_token
    has_bos = bool(bos and texts[0].startswith(bos))
    return processor(text=texts, add_special_tokens=not has_bos, **options)


class Prompts:
    def __init__(self, processor: Any, question: str) -> None:
        check_question(processor, question)
        self._processor, self._question = processor, question

    def of_video(self, seconds: Sequence[float], duration: float, speech: str = "") -> list[int]:
        """The prompt with the clip's duration and each frame's time, as in the model's training."""
        metadata = video_metadata(seconds, duration)
        video = np.stack([_PIXEL] * len(seconds))
        return self._ids(
            ["video"], speech, videos=[[video]], video_metadata=[metadata], do_sample_frames=False
        )

    def of_pictures(self, count: int) -> list[int]:
        """The prompt with the frames alone, which saves some 35 tokens."""
        return self._ids(["image"] * count, "", images=[[_PIXEL] * count], do_image_splitting=False)

    def _ids(self, kinds: Sequence[str], speech: str, **media: Any) -> list[int]:
        text = chat_text(self._processor, kinds, with_quoted_speech(self._question, speech))
        inputs = chat_inputs(self._processor, [text], **media, **_AS_GIVEN)
        return [int(id) for id in inputs["input_ids"][0]]
