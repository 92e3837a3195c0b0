"""A folder that holds captions says so: in its card's first lines, and when it is copied."""

from pathlib import Path

import pytest
from safetensors.torch import load_file

from support.models import SENTENCES, tiny_job
from vidcap.catalog.models import MODELS
from vidcap.config.sections import DecodeParams
from vidcap.report.model_card import write_model_card
from vidcap.training.experiment import train_experiment
from vidcap.training.model_folder import copy_with_decoding

HELD = {
    "most_common": "1 of the training captions",
    "nearest": "4 of the training captions",
    "fgm": "7 phrases of the training captions",  # three subjects, three verbs and a place
    "retrieval": "8 of the training captions.",
    "language_model": "8 of the training captions.",
}


def handed_over(job, capsys, name="model"):
    """The folder's copy, the first lines of its card, and what was said while it was copied."""
    train_experiment(job, Path(name))
    write_model_card(Path(name), job, "table", {})
    capsys.readouterr()
    copy = copy_with_decoding(Path(name), Path("copy"), DecodeParams())
    first_lines = Path("copy/README.md").read_text().splitlines()[:3]
    return copy, "\n".join(first_lines), capsys.readouterr().err


@pytest.mark.parametrize("name", [n for n in MODELS if MODELS[n].learns and n != "tuned_vlm"])
def test_a_folder_says_which_captions_it_holds(tmp_path, capsys, name):
    _, card, said = handed_over(tiny_job(tmp_path, name, epochs=1, max_words=6), capsys)
    if name in HELD:
        assert f"This folder holds {HELD[name]}" in card and f"copy holds {HELD[name]}" in said
    else:
        assert "holds" not in card + said
        # Captions would be token ids.
        assert all(t.is_floating_point() for t in load_file("copy/seed-1.safetensors").values())


def test_a_language_model_that_does_not_retrieve_holds_none(tmp_path, capsys):
    job = tiny_job(tmp_path, "language_model", {"neighbours": 0}, epochs=1)
    _, card, said = handed_over(job, capsys)
    assert "holds" not in card + said


def test_a_warm_start_leaves_the_earlier_captions_behind(tmp_path, capsys):
    job = tiny_job(tmp_path, "language_model", epochs=1, seeds=[1, 2])
    train_experiment(job, Path("first"))
    captions = dict.fromkeys(job.train_captions, ("a zebra runs",))
    update = {"init": Path("first"), "train_captions": captions, "work": tmp_path / "more"}
    copy, card, _ = handed_over(job.model_copy(update=update), capsys)
    assert "holds 4 of the training captions." in card
    for seed in (1, 2):
        held = [*map(copy.tokenizer.to_text, copy.model(seed).memory.captions.tolist())]
        assert held == ["a zebra runs"] * 4 and held[0] not in SENTENCES
