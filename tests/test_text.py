import zipfile
from pathlib import Path

import pytest

from vidcap import VidcapError
from vidcap.text.glove import read_glove
from vidcap.text.roles import roles
from vidcap.text.tokens import detokenize, tokenize
from vidcap.text.vocabulary import END, UNKNOWN, Vocabulary


@pytest.mark.parametrize(
    ("caption", "count", "again"),
    [
        ("A man's T-shirt, torn.", 4, "a man's t-shirt torn"),
        ("Кошка спит!", 2, "кошка спит"),
        ("बिल्ली सो रही है", 4, "बिल्ली सो रही है"),
        ("猫が寝る。", 4, "猫が寝る"),
    ],
)
def test_words_survive_in_any_script(caption, count, again):
    assert (len(tokenize(caption)), detokenize(tokenize(caption))) == (count, again)


def test_rare_words_are_unknown():
    assert Vocabulary.of([["a", "b"], ["a"]], 2).encode(["a", "b"]) == [4, UNKNOWN, END]


def test_glove_from_text_or_zip():
    text = "cat 1 2\n.\u00a0.\u00a0. 3 4\ncat 9 9\ndog 5 6\r\n"
    Path("g.txt").write_text(text, "utf-8")
    with zipfile.ZipFile("g.zip", "w") as archive:
        archive.writestr("glove.6B.1d.txt", "cat 0\n")
        archive.writestr("glove.6B.2d.txt", text)
    for path in map(Path, ("g.txt", "g.zip")):
        vectors = read_glove(path, ["cat", "dog", ".", "emu"], 2)
        assert {word: vector.tolist() for word, vector in vectors.items()} == {
            "cat": [1, 2],
            "dog": [5, 6],
        }
    with pytest.raises(VidcapError, match="2 numbers, but embedding_size is 300"):
        read_glove(Path("g.txt"), ["cat"], 300)


@pytest.mark.parametrize(
    ("caption", "parts"),
    [
        ("a man is playing a guitar on a stage", ["a man", "is playing", "a guitar", "on a stage"]),
        ("two dogs are running", ["two dogs", "are running", "", ""]),
        ("a woman slices an onion with a knife", ["a woman", "slices", "an onion", ""]),
    ],
)
def test_roles(caption, parts):
    assert [" ".join(phrase) for phrase in roles(caption.split())] == parts
