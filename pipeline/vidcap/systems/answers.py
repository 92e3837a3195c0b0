"""The caption in what a chat model wrote."""

from vidcap.reading.captions import REASONING, clean_caption
from vidcap.systems.clip import ClipError
from vidcap.text.sentences import first_sentence


def answer_of(text: str, one_sentence: bool) -> str | ClipError:
    """The text without its reasoning, on one line."""
    answer = REASONING.sub("", text).strip()
    if not answer and text.strip():
        return ClipError("the model gave its reasoning and no answer: raise max_words")
    if not answer:
        return ClipError("the model's answer is empty")
    return clean_caption(first_sentence(answer) if one_sentence else answer)
