"""A model on a server that speaks OpenAI's chat protocol."""

import base64
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from vidcap.catalog.settings import ServedSettings
from vidcap.media.frames import Frames
from vidcap.media.jobs import Pixels
from vidcap.support.errors import some
from vidcap.systems.answers import answer_of
from vidcap.systems.chat_server import ChatServer, Choice, Rejected
from vidcap.systems.clip import Clip, ClipError
from vidcap.systems.system import System
from vidcap.text.prompts import with_quoted_speech

_LONGEST_SIDE = 768  # pixels. Most models spend tokens in proportion to a picture's area
_JPEG_QUALITY = 90


class ServedModel(System):
    batch_size = 1  # so each caption is kept as it comes, and a slow one holds up no other
    uses_every_device = True
    settings: ServedSettings

    @classmethod
    def check(cls, settings: ServedSettings) -> Iterator[str]:
        models = ChatServer(settings).models()
        if settings.checkpoint not in models:
            yield f"{settings.server} does not list {settings.checkpoint}" + (
                f", but {some(models)}" if models else ", or any model"
            )

    def setup(self) -> None:
        self._server, self.concurrency = ChatServer(self.settings), self.settings.concurrency

    def caption(self, clips: Sequence[Clip]) -> list[str | ClipError]:
        return [self._caption(clip) for clip in clips]

    def _caption(self, clip: Clip) -> str | ClipError:
        frames, prompt = clip.frames(self.settings.frames), self.settings.prompt
        try:
            choice = self._ask(frames, with_quoted_speech(prompt, clip.speech))
        except Rejected as error:
            # If the server rejects grey frames too, the fault is in the settings, and ends the run.
            self._ask(replace(frames, pixels=np.full_like(frames.pixels, 128)), prompt)
            return ClipError(f"the server rejected its frames: {error.cause}")
        if choice.message.refusal or choice.finish_reason == "content_filter":
            return ClipError(f"the model refused: {choice.message.refusal or 'a content filter'}")
        answer = answer_of(choice.message.content or "", self.settings.one_sentence)
        # Some chat templates open the reasoning themselves, so its text may carry no tag.
        may_be_reasoning = self.settings.reasoning_tokens or isinstance(answer, ClipError)
        if choice.finish_reason == "length" and may_be_reasoning:
            return ClipError("the model was cut off before its answer: raise reasoning_tokens")
        return answer

    def _ask(self, frames: Frames, prompt: str) -> Choice:
        settings = self.settings
        if settings.reasoning_tokens:  # hosted models that reason refuse the other two keys
            limits = {"max_completion_tokens": settings.reasoning_tokens + settings.max_words}
        else:
            limits = {"max_tokens": settings.max_words, "temperature": 0}
        messages = [{"role": "user", "content": _content(frames, prompt)}]
        return self._server.complete({"model": settings.checkpoint, "messages": messages, **limits})


def _content(frames: Frames, prompt: str) -> list[dict[str, Any]]:
    assert frames.span
    start, end = frames.span
    parts: list[dict[str, Any]] = []
    for pixels, seconds in zip(frames.pixels, frames.seconds, strict=True):
        # A span's first frame may have appeared just before it.
        time = f"The frame at {max(0, seconds - start):.2f} s of a {end - start:.2f} s video:"
        parts.append({"type": "text", "text": time})
        parts.append({"type": "image_url", "image_url": {"url": _jpeg_url(pixels)}})
    return [*parts, {"type": "text", "text": prompt}]


def _jpeg_url(pixels: Pixels) -> str:
    image, jpeg = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(jpeg, "JPEG", quality=_JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
