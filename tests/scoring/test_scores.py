import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider as TheirCider
from pycocoevalcap.rouge.rouge import Rouge

import vidcap
from support.lab import run
from vidcap import VidcapError
from vidcap.reading.ids import under_reference_ids
from vidcap.reading.predictions import read_predictions, read_references
from vidcap.scoring.intervals import estimates
from vidcap.scoring.metrics import CAPTION_METRICS, corpus_scores
from vidcap.scoring.overlap import Overlap, bleu
from vidcap.scoring.scorer import Scorer
from vidcap.text.cider import Cider

sentences = st.lists(st.sampled_from("abcde"), max_size=9).map(" ".join)
corpora = st.lists(
    st.tuples(sentences, st.lists(sentences.filter(bool), min_size=1, max_size=4)),
    min_size=2,
    max_size=6,
)


@given(corpora)
def test_bleu_rouge_and_cider_equal_pycocoevalcaps(corpus):
    truth, said = dict(enumerate(own for _, own in corpus)), dict(enumerate([c] for c, _ in corpus))
    cider = Cider([[text.split() for text in own] for _, own in corpus])
    assert cider.score([c.split() for c, _ in corpus]) == pytest.approx(
        TheirCider().compute_score(truth, said)[1], abs=1e-9
    )
    assert [Overlap(own).rouge(c) for c, own in corpus] == pytest.approx(
        Rouge().compute_score(truth, said)[1]
    )
    counts = np.sum([Overlap(own).bleu_counts(c) for c, own in corpus], 0)
    assert bleu(counts) == pytest.approx(Bleu(4).compute_score(truth, said, verbose=0)[0])


def stored(path):
    return pytest.approx(
        {key: json.loads(path.read_text())["scores"][key] for key in CAPTION_METRICS}, abs=5.1e-6
    )


def test_the_command_gives_a_published_systems_scores(real):
    path = real / "system_outputs/msvd_lstm_1.json"
    ran = run(".", "vidcap", "score", path, real / "msvd/sents_test_lc_nopunc.txt", "--json")
    assert json.loads(ran.out) == stored(path)


@pytest.mark.parametrize(
    ("name", "references"),
    [
        ("msvd", "sents_test_lc_nopunc.txt"),
        ("msrvtt", "test_videodatainfo.json"),
    ],
)
def test_all_published_systems_scores(real, name, references):
    truth, paths = (
        read_references(real / name / references),
        sorted(real.glob(f"system_outputs/{name}_*")),
    )
    scored = Scorer(truth).score(
        [under_reference_ids(read_predictions(path), truth) for path in paths]
    )
    assert len(paths) == 3
    assert [corpus_scores(each.statistics) for each in scored] == list(map(stored, paths))


@pytest.mark.parametrize("jars", [False, True])
def test_awkward_text_and_a_decimal_comma_locale_change_nothing(monkeypatch, jars):
    truth = {"a": ["a dog runs fast", "the dog is running"], "b": ["a cat sits"], "c": ["men sing"]}
    said = {"a": "a dog is running", "b": "a cat sits", "c": ""}
    (clean,) = Scorer(truth, with_jars=jars).score([said])
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    truth["a"] = ["a\rdog\vruns\ffast", "the\x85dog\u2028is\u2029running"]
    piped = {"a": ["a dog ||| runs"], "b": ["a cat sits"], "c": ["men sing"]}
    (awkward,) = Scorer(truth, with_jars=jars).score([said | {"a": "A dog\r\nis running."}])
    assert np.array_equal(awkward.statistics, clean.statistics)
    (found,) = Scorer(piped, with_jars=jars).score([said | {"a": "a dog ||| runs"}])
    assert np.array_equal(found.statistics[1:, :34], clean.statistics[1:, :34])
    assert corpus_scores(found.statistics[:1])["METEOR"] == pytest.approx(1)

    scorer = Scorer({"a": ["猫が寝る"], "b": ["犬が走る"]})
    (other,) = scorer.score([{"a": "猫が寝る", "b": "猫が寝る"}])
    assert "tok:unicode" in scorer.signature
    assert corpus_scores(other.statistics, scorer.metrics)["Bleu_1"] == pytest.approx(6 / 8)


def test_ids_match_by_number_and_sets_must_be_equal():
    assert under_reference_ids({"1301": "x", "b": "y"}, ["vid1301", "b"]) == {
        "vid1301": "x",
        "b": "y",
    }
    with pytest.raises(
        VidcapError, match=r"1 videos have no prediction \(vid2\) and 1 predictions.*\(3\)"
    ):
        under_reference_ids({"1": "x", "3": "y"}, ["vid1", "vid2"])
    with pytest.raises(VidcapError, match="match no one video"):
        under_reference_ids({"1": "x"}, ["vid1", "video1"])
    Path("p.json").write_text('{"1": ["a dog", "a cat"]}')
    with pytest.raises(VidcapError, match="a second caption for '1'"):
        read_predictions(Path("p.json"))


def made_up_statistics(random, videos=400):
    rows = random.integers(1, 5, (videos, 35)).astype(float)
    rows[:, 4:8] += random.integers(4, 40, (videos, 1))
    return rows


def test_intervals_follow_theory_and_pairing_finds_a_small_steady_gain():
    random = np.random.default_rng(0)
    base = made_up_statistics(random)
    cider = estimates([base])["CIDEr"]
    assert cider.high - cider.low == pytest.approx(2 * 1.96 * base[:, 34].std() / 20, rel=0.1)
    better = base.copy()
    better[:, 34] += random.normal(0.02, 0.02, 400)
    gain = estimates([better], [base])["CIDEr"]
    assert 0 < gain.low < gain.value < gain.high < cider.high - cider.value and gain.p < 0.01
    assert estimates([base], [base])["CIDEr"].p == 1


def test_corpus_metrics_are_recomputed_not_averaged():
    rows = made_up_statistics(np.random.default_rng(1))
    found = estimates([rows])["Bleu_1"]
    averaged = np.mean([corpus_scores(row[None])["Bleu_1"] for row in rows])
    assert found.low < corpus_scores(rows)["Bleu_1"] == pytest.approx(found.value)
    assert found.value != pytest.approx(averaged, rel=0.02)
    assert (found.low + found.high) / 2 == pytest.approx(found.value, rel=0.01)


def test_clips_of_one_file_are_resampled_together():
    rows = np.ones((30, 35))
    rows[:, 34] = np.random.default_rng(0).normal(1, 0.3, 30)
    files = [f"{number:02}" for number in range(30) for _ in range(25)]
    whole, cut_up = (
        estimates([rows])["CIDEr"],
        estimates([rows.repeat(25, 0)], files=files)["CIDEr"],
    )
    assert (cut_up.low, cut_up.high) == pytest.approx((whole.low, whole.high))


def test_score_takes_mappings_and_paths():
    references = {"vid1": ["a dog runs", "the dog is running"], "vid2": ["a cat sleeps"]}
    Path("references.json").write_text(json.dumps(references))
    scores = vidcap.score({1: "a dog runs", 2: [{"caption": "a cat"}]}, "references.json")
    truth, said = dict(enumerate(references.values())), {0: ["a dog runs"], 1: ["a cat"]}
    assert scores["CIDEr"] == pytest.approx(TheirCider().compute_score(truth, said)[0])


@pytest.mark.parametrize(
    ("predicted", "reference"),
    [
        ("/data/2024/kitchen", "2024/kitchen"),
        ("kitchen", "2024/kitchen"),
        ("videos/video7", "7"),
        ("videos/talk@1-2", "talk@1-2"),
        ("videos/talk", "talk@1-2"),
        ("7", "video7@1-2"),
        ("7@1-2", "video7@1-2"),
        ("talk@1-2", "talk@1-2#val_2"),
    ],
)
def test_a_path_matches_its_clip(predicted, reference):
    renamed = under_reference_ids({predicted: "a", "other": "b"}, [reference, "other"])
    assert renamed == {reference: "a", "other": "b"}


@pytest.mark.parametrize(("predicted", "reference"), [("a/x", "b/x"), ("talk@1-2", "talk@3-4")])
def test_another_folder_or_span_is_another_clip(predicted, reference):
    with pytest.raises(VidcapError, match="must cover the same videos"):
        under_reference_ids({predicted: "a"}, [reference])


def test_two_predictions_for_one_clip_are_refused():
    with pytest.raises(VidcapError, match="'a/7' and 'b/7' are both for 'video7'"):
        under_reference_ids({"a/7": "one", "b/7": "two"}, ["video7"])


def test_a_start_with_no_end_names_no_span():
    assert read_references([{"video": "a", "start_time": 3, "caption": "b"}]) == {"a": ["b"]}
