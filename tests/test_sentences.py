"""Where `one_sentence` ends a caption."""

import pytest

from vidcap.text.sentences import first_sentence


@pytest.mark.parametrize(
    "sentence",
    [
        "A man watches TV.",
        "A boy picks it up.",
        "She counts to 5.",
        "It is the dog's.",
        "Mrs. Lee and Prof. Ng meet Dr. He on Mt. Fuji.",
        "Sgt. J. K. Smith of the U.S. Army waves a U.S. flag.",
        "Cats vs. Dogs plays at 5 p.m. in St. Louis.",
        "Player No. 5 has fruit, e.g. apples, pears etc. in a bag.",
        'A man shouts "Stop!" and holds a sign that says "Go."',
        "It costs 3.5 dollars (or less).",
        "1. Is it on?",
    ],
)
def test_it_ends_before_the_next_one_and_no_sooner(sentence):
    for rest in ("", " Cars pass.", " The end.", "\nand more"):
        assert first_sentence(sentence + rest) == sentence


@pytest.mark.parametrize("sentence", ["He is in the U.S.", "It is plan B.", "It is on Main St."])
def test_an_abbreviation_may_end_it(sentence):
    assert first_sentence(f"{sentence} The end.") == sentence
