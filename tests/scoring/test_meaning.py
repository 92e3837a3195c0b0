"""Support and Coverage, with the real sentence model."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModel, AutoTokenizer
from typer.testing import CliRunner

import vidcap
from vidcap.backbones.pretrained import folder_of
from vidcap.cli import app
from vidcap.config.params import parse_params
from vidcap.config.sections import Architecture
from vidcap.evaluation import sentence_encoder
from vidcap.evaluation.experiment import score_predictions
from vidcap.evaluation.results import Predictions, Result
from vidcap.evaluation.sentence_encoder import ENGLISH, SentenceEncoder, sentence_model_for
from vidcap.scoring.language import Language
from vidcap.scoring.meaning import UNSUPPORTED_BELOW, compare_meanings
from vidcap.support.errors import VidcapError
from vidcap.text.sentences import sentence_spans
from vidcap.text.tokens import tokenize
from vidcap.workspace import check

BOTH = ["Support", "Coverage"]
STORY = "A man is playing a guitar on a stage. The crowd is cheering. He bows and walks away."
INVENTED = "A man is playing a guitar on a stage with a cat. The crowd is cheering at a helicopter."
TRUTH = {"007": ["a dog runs on the grass", "a puppy plays outside"], "=1+1": [STORY]}
SAID = {"007": "a dog is running", "=1+1": INVENTED}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VIDCAP_CACHE", str(tmp_path_factory.mktemp("cache")))
        return SentenceEncoder(ENGLISH)


def meanings(model, references, *captions):
    return compare_meanings(model, [(0, caption) for caption in captions], [references])


def shaded(caption, meaning):
    return {caption[a:b] for a, b, support in meaning.word_support if support < UNSUPPORTED_BELOW}


def run_score(*options, said=SAID):
    Path("said.json").write_text(json.dumps(said))
    Path("truth.json").write_text(json.dumps(TRUTH))
    return CliRunner().invoke(app, ["score", "said.json", "truth.json", *options])


def test_coverage_is_the_mean_cosine_of_the_model_cards_sentence_vectors(model):
    texts = [SAID["007"], *TRUTH["007"]]
    (ours,) = meanings(model, texts[1:], texts[0])
    folder = folder_of(ENGLISH)
    network, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        outputs = [network(**tokenizer(text, return_tensors="pt"))[0] for text in texts]
    vectors = torch.cat([output.mean(1) for output in outputs])
    expected = torch.cosine_similarity(vectors[:1], vectors[1:]).mean().item()
    assert ours.coverage == pytest.approx(expected, abs=1e-3)


def test_a_paraphrase_has_more_support_than_the_same_wording_with_inventions(model):
    reworded = "A musician performs with his guitar at a concert. The audience applauds."
    captions = STORY, reworded, INVENTED, "Someone fries onions."
    same, paraphrase, invented, other = meanings(model, [STORY], *captions)
    assert (same.support, same.coverage) == pytest.approx((1, 1), abs=1e-3)
    assert paraphrase.support > invented.support > 0.5 > other.support
    assert {"cat", "helicopter"} <= shaded(INVENTED, invented) <= {"with", "cat", "helicopter"}


def test_saying_little_or_repeating_it_wins_nothing(model):
    true, false = "A man plays the guitar. ", "A cat sleeps. "
    captions = "a man", "a man is " * 5, true, true * 5, false + true, false + true * 5
    bare, stuck, once, often, mixed, padded = meanings(model, [STORY], *captions)
    for poor in (bare, stuck):
        assert poor.support < once.support and poor.coverage < once.coverage
    assert (often.support, often.coverage) == pytest.approx((once.support, once.coverage))
    assert padded.coverage == pytest.approx(mixed.coverage)
    assert padded.support < mixed.support + 0.1 < once.support  # only the shared "A" gains


@pytest.mark.parametrize(
    ("reference", "false", "support"),
    [
        ("a dog chases a cat", "a cat chases a dog", 1.0),
        ("a man is playing a guitar", "a man is not playing a guitar", 0.72),
        ("two men are wrestling", "five men are wrestling", 0.68),
    ],
)
def test_the_blind_spots_that_the_manual_names(model, reference, false, support):
    (meaning,) = meanings(model, [reference], false)
    assert meaning.support == pytest.approx(support, abs=0.01) and meaning.coverage > 0.65


@pytest.mark.parametrize("stop", [". ", " "])
def test_the_end_of_a_long_paragraph_is_read_on_both_sides(model, stop):
    start = f"a man is playing a guitar on a stage{stop}" * 80
    ending = f"penguins waddle over the antarctic ice{stop}" * 8
    (invented,) = meanings(model, [start], start + ending)
    told, left_out = meanings(model, [start + ending], start + ending, start)
    assert len(invented.word_support) == len(tokenize(start + ending))
    assert "penguins" in shaded(start + ending, invented) - shaded(start + ending, told)
    assert told.coverage > left_out.coverage + 0.03


def test_captions_and_references_without_words(model):
    for meaning in [*meanings(model, [STORY], "", "?!"), *meanings(model, ["..."], "a dog")]:
        assert (meaning.support, meaning.coverage) == (0, 0)
    (meaning,) = meanings(model, ["...", "a dog"], "a dog")
    assert meaning.coverage == pytest.approx(1, abs=1e-3)


@given(st.text("aİ猫。 .\n'\u200d😀", max_size=20))
def test_each_word_of_any_text_gets_a_support_in_its_place(model, caption):
    (meaning,) = meanings(model, ["a dog"], caption)
    words = [caption[start:end].lower() for start, end, _ in meaning.word_support]
    assert words == tokenize(caption)
    assert all(0 <= number <= 1 for number in (meaning.support, meaning.coverage))


@pytest.mark.parametrize(
    "sentences",
    [
        ["a dog runs .", " it stops ."],
        ["Mr. Li pays 3.50 in the U.S. today!", ' He says "no."', " Then he goes"],
        ["add salt", "\nstir"],
        ["猫が寝る。", "犬が走る"],
    ],
)
def test_where_sentences_end(sentences):
    text = "".join(sentences)
    assert [text[a:b] for a, b in sentence_spans(text)] == [one.strip() for one in sentences]


def test_a_clips_scores_depend_on_no_other_clip_or_caption(model):
    (alone,) = meanings(model, TRUTH["007"], SAID["007"])
    captions = [(1, INVENTED), (0, "a much longer caption " * 9), (0, SAID["007"])]
    among = compare_meanings(model, captions, [*TRUTH.values()])[-1]
    assert (among.support, among.coverage) == pytest.approx((alone.support, alone.coverage), 1e-4)


def test_the_command_signs_its_scores_writes_each_clips_and_embeds_references_once():
    first = run_score(
        "--metric", "support", "--metric", "Coverage", "--json", "--per-clip", "c.csv"
    )
    scores = json.loads(first.stdout)
    assert "|meaning:sentence-transformers/all-MiniLM-L6-v2@1110a243" in first.stderr
    assert "5 embedded, 0 cached" in first.stderr
    rows = [*csv.DictReader(Path("c.csv").read_text().splitlines())]
    assert [row["clip"] for row in rows] == ["007", "'=1+1"] and [*rows[0]] == ["clip", *scores]
    for key in ("CIDEr", *BOTH):
        assert np.mean([float(row[key]) for row in rows]) == pytest.approx(scores[key])
    alone = vidcap.score({"007": SAID["007"]}, {"007": TRUTH["007"]})
    for key in ("Bleu_2", "METEOR", "ROUGE_L"):
        assert float(rows[0][key]) == pytest.approx(alone[key])

    second = run_score("--metric", "Support", "--per-clip", "c.csv", said=SAID | {"007": ""})
    assert "0 embedded, 5 cached" in second.stderr and "nan" not in Path("c.csv").read_text()
    assert vidcap.score(SAID, TRUTH, BOTH) == scores


@pytest.mark.parametrize(
    ("options", "message"), [(["truth.json"], "overwrite"), (["c.csv", "--dense"], "--dense")]
)
def test_per_clip_refuses(options, message):
    assert message in str(run_score("--per-clip", *options).exception)
    assert json.loads(Path("truth.json").read_text()) == TRUTH


def test_a_cache_that_cannot_be_written_stops_nothing(capsys):
    Path(".vidcap").touch()  # root could write in a read-only folder
    assert vidcap.score(SAID, TRUTH, BOTH)["Support"] > 0.5
    assert "embedded again next time" in capsys.readouterr().err


def test_a_result_keeps_each_words_support_if_it_was_measured():
    predictions = Predictions(
        model=Architecture(name="predictions", settings={}), captions={"file-1": SAID}
    )
    score_predictions(predictions, {}, TRUTH, further_metrics=BOTH).write(Path("ours"))
    (run,) = Result.read(Path("ours")).test.runs
    assert [word[:2] for word in run.word_support[0]] == [(0, 1), (2, 5), (6, 8), (9, 16)]
    assert score_predictions(predictions, {}, TRUTH).test.runs[0].word_support is None


def test_check_names_the_model_and_a_missing_extra(monkeypatch):
    Path("said.json").write_text(json.dumps({"a": "a dog"}))
    Path("data").mkdir()
    Path("data/captions.csv").write_text("video,caption,split\na,a dog runs,test\n")
    params = parse_params(
        {
            "dataset": {"format": "table", "root": "data"},
            "experiments": {"ours": {"predictions": "said.json"}},
            "report": {"metrics": BOTH},
        }
    )
    assert any(ENGLISH in finding.text for finding in check.check(params))
    monkeypatch.setattr(sentence_encoder, "find_spec", lambda name: None)
    (error,) = (finding.text for finding in check.check(params) if finding.level == "error")
    assert "Support needs an extra: pip install 'vidcap[transformers]'" in error
    with pytest.raises(VidcapError, match="Coverage needs an extra"):
        vidcap.score(SAID, TRUTH, ["Coverage"])


def test_other_languages_get_the_multilingual_model():
    for language in (Language.of(["un cane corre"], "it"), Language.of(["一只狗在跑"])):
        assert "multilingual" in sentence_model_for(BOTH, language).name


@pytest.mark.slow  # it downloads 470 MB
@pytest.mark.parametrize(
    ("language", "reference", "true", "false"),
    [
        ("it", "un cane corre sull'erba", "un cucciolo corre nel prato", "un uomo taglia il pane"),
        ("zh", "一只狗在草地上跑", "小狗在草坪上奔跑", "一个男人在切面包"),
    ],
)
def test_a_paraphrase_wins_in_other_languages(language, reference, true, false):
    good, bad = (
        vidcap.score({"a": said}, {"a": reference}, BOTH, language=language)
        for said in (true, false)
    )
    assert all(good[key] > bad[key] + 0.3 for key in BOTH)
