"""The caption in what a chat model wrote."""

import re

from vidcap.models.vlm import _SENTENCE_END
from vidcap.reading.captions import REASONING, clean_caption
from vidcap.systems.clip import ClipError


def answer_of(text: str, one_sentence: bool) -> str | ClipError:
    """The text without its reasoning, on one line. A new line ends a sentence too."""
    answer = REASONING.sub("", text).strip()
    if not answer and text.strip():
        return ClipError("the model gave its reasoning and no answer: raise max_words")
    if not answer:
        return ClipError("the model's answer is empty")
    if one_sentence:
        line = answer.splitlines()[0]
        starts = (line[: space.start()] for space in re.finditer(r"\s+", line))
        answer = next((start for start in starts if _SENTENCE_END.search(start)), line)
    return clean_caption(answer)
