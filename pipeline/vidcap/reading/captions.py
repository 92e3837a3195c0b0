"""The captions in a cell: one text, a list of texts or of tokens, or a record that holds them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

import regex

from vidcap.reading.cells import is_blank, text_in
from vidcap.reading.headers import CAPTION, named
from vidcap.reading.reader import Reader, ambiguous
from vidcap.support.errors import VidcapError

# A token has no space, and is shorter than a sentence in a script that is written without spaces.
_PHRASE = regex.compile(
    r"\S\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}]{5}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{16}"
)
# In those scripts, every sentence has a word that is shorter than this.
_LONG_WORD = regex.compile(
    r"^(?=.*[\p{Han}\p{Hiragana}\p{Katakana}]).{3}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{8}"
)
_NEVER_A_CAPTION = {"a", "an", "the", "is", "are", "and", "of", "in", "on", "to", ".", ","}

REASONING = re.compile(
    r"\A.*(?:[<\[◁]/(?:\w+:)?(?:think|thinking|thought|reasoning)[>\]▷]|<\|end_of_thought\|>"
    r"|final<\|message\|>|assistantfinal)|<think(?:ing)?>.*",
    re.I | re.S,
)

# What a chat model or a decoder leaves around its answer. `<unk>` does stand for a word.
_AROUND_AN_ANSWER = {
    "a repeated prompt": re.compile(
        r"\A.*?(?:\b(?:user|human)\s*[:\n]|\A\W*system\b.*\buser\b).*?(?:\bassistant\b|\bmodel\n):?"
        r"(?:<\|end_header_id\|>)?|\A.*(?:\[/INST\]|<\|assistant\|>|### ?response:)"
        r"|\A\s*assistant\s*[:\n]|\A\W*question:.*?\banswer:",
        re.I | re.S,
    ),
    "reasoning": REASONING,
    "a decoder's marker": re.compile(
        r"<(?:\|im_end\||\|eot_id\||end_of_turn)>.*"  # what follows is another turn
        r"|<[|\uff5c][^<>\s]+[|\uff5c]>|\[(?:[bes]os|pad|sep|cls)\]|\b(?:start|end)seq\b"
        r"|</?(?:s|[bes]o[st]|pad|sep|cls|start|end|answer|caption|(?:start|end)_of_\w+|extra_id_\d+)>",
        re.I | re.S,
    ),
}
_MAY_HOLD_MORE = re.compile(r"[<\[◁]|seq\b|assistant|model\n|answer:|response:", re.I)
_PLACEHOLDER = re.compile(r"<(?:video|image)>")  # where a prompt shows the video
_MISSING = ("nan", "NaN", "<NA>", "#N/A")  # as pandas and Excel write an empty cell


def is_no_caption_alone(word: str) -> bool:
    return word.lower() in _NEVER_A_CAPTION


def clean_caption(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def lists_are_tokens(cells: Iterable[tuple[str, Any]], reader: Reader) -> bool:
    """Whether a file's lists of words are each one caption. The cells come with their origins."""
    if reader.settings.lists:
        return reader.settings.lists == "tokens"
    lists = [(origin, _texts(cell)) for origin, cell in cells if _is_flat_list(cell)]
    in_doubt = [(origin, items) for origin, items in lists if _are_words(items)]
    if not in_doubt:
        return False
    may_be_tokens = not any(items and all(map(_PHRASE.search, items)) for _, items in lists)
    has_a_bare_word = any(is_no_caption_alone(w) for _, items in in_doubt for w in items)
    may_be_captions = reader.purpose != "predictions" and not has_a_bare_word
    if may_be_tokens != may_be_captions:
        return may_be_tokens
    origin, words = in_doubt[0]
    readings = {"captions": words, "tokens": [" ".join(words)]}
    raise ambiguous(
        origin,
        "its list may hold several one-word captions, or the tokens of one",
        ((captions, reader.setting("lists", kind)) for kind, captions in readings.items()),
    )


def _is_flat_list(cell: Any) -> bool:
    return isinstance(cell, list) and not any(isinstance(item, list | Mapping) for item in cell)


def _texts(items: list[Any]) -> list[str]:
    return [str(item) for item in items if not is_blank(item)]


def _are_words(items: list[str]) -> bool:
    is_prose = any(map(_PHRASE.search, items)) or all(map(_LONG_WORD.search, items))
    return len(items) > 1 and not is_prose


def captions_in(cell: Any, are_tokens: bool, origin: str) -> list[str]:
    """A cell's captions. A list within a list is one caption's tokens, or else sentences."""
    if isinstance(cell, Mapping) and len(keys := named(cell, CAPTION)) == 1:
        return captions_in(cell[keys[0]], are_tokens, origin)
    if not isinstance(cell, list):
        return ["" if cell in _MISSING else text_in(cell, "caption", origin)]
    if any(isinstance(item, int) for item in cell):  # a rating, or the ids of tokens
        raise VidcapError(f"{origin}: the caption should be text, not {cell!r:.60}")
    if are_tokens and _is_flat_list(cell):
        return [" ".join(_texts(cell))]
    captions = []
    for item in cell:
        texts = _texts(item) if _is_flat_list(item) else []
        are_sentences = all(map(_PHRASE.search, texts)) or any(t.count(" ") > 1 for t in texts)
        if item is not None and item == item:  # pandas' missing value is NaN, which is not itself
            captions += captions_in(item, not are_sentences, origin)
    return captions


def answer_in(caption: str, reader: Reader, origin: str, prompt: str = "") -> str:
    """The caption without what a chat leaves around it, which would be scored as words."""
    has_prompt = bool(prompt) and prompt in caption
    if reader.settings.answers_only is False or not (has_prompt or _MAY_HOLD_MORE.search(caption)):
        return caption
    answer, kinds = caption, []
    for kind, pattern in _AROUND_AN_ANSWER.items():
        if around := pattern.search(answer):
            kinds.append(f"{kind} ({clean_caption(around[0]):.40})")
            answer = pattern.sub(" ", answer)
    if has_prompt and answer.lstrip().startswith(prompt):
        kinds.append(f"a repeated prompt ({prompt:.40})")
        answer = answer.replace(prompt, "", 1)
    keep = reader.setting("answers_only", "false")
    if _PLACEHOLDER.search(answer):
        raise VidcapError(
            f"{origin}: {answer!r:.60} repeats a prompt, and nothing marks its end. Put the prompt "
            f"in a column `prompt`, or keep it as words with {keep}"
        )
    if not kinds or reader.settings.answers_only:
        return answer
    only = "--answers-only" if reader.section is None else reader.setting("answers_only", "true")
    readings = {only: answer, keep: caption}
    raise ambiguous(
        origin,
        f"around its answer, the caption holds {' and '.join(kinds)}",
        ((repr(clean_caption(text)), setting) for setting, text in readings.items()),
    )
