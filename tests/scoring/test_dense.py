"""Dense scores, against published values, a plain reading of the protocol, and sums by hand."""

import io
import json
import tracemalloc
from itertools import combinations
from pathlib import Path
from statistics import fmean

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from typer.testing import CliRunner

import vidcap
from vidcap import VidcapError
from vidcap.cli import app
from vidcap.scoring.dense import THRESHOLDS, DenseResult, Event, score_events
from vidcap.scoring.intervals import estimates
from vidcap.scoring.meteor import aligned_counts, meteor

TRUTH = [Event(0, 10, "a man slices an onion"), Event(10, 25, "the onion is fried in a pan")]
PERFECT = pytest.approx(dict.fromkeys(("METEOR", "Bleu_4", "Precision", "Recall", "SODA_c"), 1))


def command(*arguments, input=None):
    words = ["score", *map(str, arguments), "--dense"]
    return CliRunner().invoke(app, words, input, catch_exceptions=False)


def without_cider(scores):
    return {key: scores[key] for key in PERFECT.expected}


def as_references(videos):
    return {
        id: {
            "duration": 99,
            "timestamps": [[event.start, event.end] for event in events],
            "sentences": [event.caption for event in events],
        }
        for id, events in videos.items()
    }


def as_submission(videos):
    results = {
        id: [{"timestamp": [e.start, e.end], "sentence": e.caption, "score": 0.5} for e in events]
        for id, events in videos.items()
    }
    return {"version": "VERSION 1.0", "results": results, "external_data": {"used": "no"}}


def test_the_command_gives_the_original_evaluators_scores(real):
    files = (real / f"timed/dense/youcook2_{side}.json" for side in ("predictions", "references"))
    scores = json.loads(command(*files, "--json").stdout)
    theirs = {"METEOR": 0.007246, "CIDEr": 0.027027, "Bleu_4": 0.000143}
    theirs |= {"Precision": 0.125362, "Recall": 0.130930, "SODA_c": 0.008370}
    assert {key: scores[key] for key in theirs} == pytest.approx(theirs, abs=1e-6)
    assert scores["at_thresholds"]["Precision@0.7"] == pytest.approx(0.033753, abs=1e-6)
    assert scores["at_thresholds"]["Recall@0.3"] == pytest.approx(0.344164, abs=1e-6)
    assert all(scores["intervals"][k][0] < scores[k] < scores["intervals"][k][1] for k in theirs)
    assert (scores["videos"], scores["videos_without_prediction"]) == (415, 0)


def overlap(a, b):
    shared = max(0, min(a.end, b.end) - max(a.start, b.start))
    return shared / (a.end - a.start + b.end - b.start - shared + 1e-8)


def meteor_of(pairs):
    return float(meteor(aligned_counts([(text, [other]) for text, other in pairs]).sum(0)))


def plain_challenge_scores(ours, files, threshold):
    pairs = []
    for event in ours:
        near = [e.caption for theirs in files for e in theirs if overlap(event, e) >= threshold]
        pairs += [(event.caption, text) for text in near or ["abc123!@#"]]
    said, truth = ({n: [pair[side]] for n, pair in enumerate(pairs)} for side in (0, 1))

    def share(events, others):
        return fmean(any(overlap(a, b) > threshold for b in others) for a in events)

    return [
        meteor_of(pairs),
        Cider().compute_score(truth, said)[0],
        Bleu(4).compute_score(truth, said, verbose=0)[0][3],
        max(share(ours, theirs) for theirs in files),
        max(share(theirs, ours) for theirs in files),
    ]


def plain_soda(ours, theirs):
    ours, theirs = (sorted(events, key=lambda event: event.start) for events in (ours, theirs))
    worth = {
        (a, b): overlap(a, b) * meteor_of([(b.caption, a.caption)]) for a in ours for b in theirs
    }
    total = max(
        sum(worth[pair] for pair in zip(some, others, strict=True))
        for size in range(4)
        for some in combinations(ours, size)
        for others in combinations(theirs, size)
    )
    precision, recall = total / len(ours), total / len(theirs)
    return total and 2 * precision * recall / (precision + recall)


events = st.builds(
    lambda start, length, words: Event(start, start + length, " ".join(words)),
    st.integers(0, 4),
    st.integers(0, 10),
    st.lists(st.sampled_from(["a", "dog", "dogs", "runs", "cat"]), min_size=1, max_size=6),
)
videos = st.dictionaries(
    st.sampled_from("abc"), st.lists(events, min_size=1, max_size=3), min_size=1
)


@settings(max_examples=30)
@given(videos, st.lists(videos, min_size=1, max_size=2))
def test_the_scores_equal_a_plain_reading_of_the_protocol(predictions, files):
    challenge = [
        plain_challenge_scores(predictions[id], [file[id] for file in files if id in file], at)
        if id in predictions
        else [0] * 5
        for id in set().union(*files)
        for at in THRESHOLDS
    ]
    soda = fmean(
        fmean(plain_soda(predictions[id], file[id]) if id in predictions else 0 for id in file)
        for file in files
    )
    scores = [*score_events(predictions, files).scores().values()]
    assert scores[:6] == pytest.approx([*np.mean(challenge, 0), soda], abs=1e-6)


def test_only_soda_counts_predictions_after_the_thousandth():
    scores = score_events({"a": [Event(50, 60, "no")] * 1000 + TRUTH}, [{"a": TRUTH}]).scores()
    assert scores["Recall"] == scores["METEOR"] == 0
    assert scores["SODA_c"] == pytest.approx(2 * 2 / (1002 + 2))


def test_predictions_after_the_thousandth_are_counted_aloud():
    many = {"a": TRUTH * 505, "b": TRUTH * 500}
    Path("p.json").write_text(json.dumps(as_submission(many)))
    Path("r.json").write_text(json.dumps(as_references(dict.fromkeys("ab", TRUTH))))
    ran = command("p.json", "r.json", "--json")
    assert "10 predictions lie past their video's first 1,000" in ran.stderr
    assert json.loads(ran.stdout)["predictions_left_out"] == 10


def test_memory_grows_with_the_overlapping_pairs():
    """One number for each pair of these events would take 200 MB."""
    film = {"a": [Event(start, start + 1, "a dog runs") for start in range(5000)]}
    score_events({"a": TRUTH}, [{"a": TRUTH}])  # loads METEOR's tables
    tracemalloc.start()
    scores = score_events(film, [film]).scores()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100e6
    assert (scores["SODA_c"], scores["Recall"]) == pytest.approx((1, 0.2))


def test_stored_results_give_f1_and_paired_differences():
    truth = dict.fromkeys(map(str, range(30)), TRUTH)
    whole, half = (score_events(dict.fromkeys(truth, said), [truth]) for said in (TRUTH, TRUTH[:1]))
    half = DenseResult.model_validate_json(half.model_dump_json())
    assert half.scores()["F1@0.7"] == pytest.approx(2 / 3)
    gain = estimates([whole.rows()], [half.rows()], metrics=whole.metrics)["SODA_c"]
    assert (gain.low, gain.value, gain.high) == pytest.approx([1 / 3] * 3)


def test_a_video_with_no_prediction_counts_as_zero_and_is_counted():
    Path("r.json").write_text(
        json.dumps(as_references(dict.fromkeys(("v_a", "v_b", "v_c"), TRUTH)))
    )
    Path("p.json").write_text(json.dumps(as_submission({"a": TRUTH, "v_b": [], "other": TRUTH})))
    ran = command("p.json", "r.json")
    assert "SODA_c      33.33\n" in ran.stdout and "Recall      33.33\n" in ran.stdout
    assert "2 of 3 videos have no prediction" in ran.stderr and "left out 1 videos" in ran.stderr
    subset = json.loads(command("p.json", "r.json", "--subset", "--json").stdout)
    assert without_cider(subset) == PERFECT and subset["signature"].endswith("subset:1-of-3")
    assert set(vidcap.score({"results": {}}, "r.json", dense=True).values()) == {0}


FORMS = {
    "submission.json": json.dumps(as_submission({"film": TRUTH})),
    "references.json": json.dumps(as_references({"film": TRUTH})),
    "every.json": json.dumps(
        [{"video": "film.mp4", **vars(e), "best": [{"caption": "no", "score": 0}]} for e in TRUTH]
    ),
    "table.csv": "Video;Start;End;Text\n"
    + "".join(f"film;0:{e.start:02};{e.end},0;{e.caption}\n" for e in TRUTH),
    "pairs.tsv": "id\tsegment\tsentence\n"
    + "".join(f"film\t[{e.start}, {e.end}]\t{e.caption}\n" for e in TRUTH),
    "film.en.vtt": "WEBVTT\n"
    + "".join(f"\n00:{e.start:02}.000 --> 00:{e.end}.000\n<i>{e.caption}</i>\n" for e in TRUTH),
    "any name.srt": "".join(
        f"{n}\n00:00:{e.start:02},000 --> 00:00:{e.end},000\n{e.caption}\n\n"
        for n, e in enumerate(TRUTH, 1)
    ),
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_is_read_on_either_side_and_from_a_pipe(name, monkeypatch):
    for file, text in FORMS.items():
        Path(file).write_text(text)
    for other in ("references.json", "any name.srt"):
        assert without_cider(vidcap.score(name, other, dense=True)) == PERFECT
        assert without_cider(vidcap.score(other, (name, name), dense=True)) == PERFECT
    if not name.endswith("sv"):
        monkeypatch.setattr("sys.stdin", io.StringIO(FORMS[name]))
        assert without_cider(vidcap.score("-", "references.json", dense=True)) == PERFECT


def test_subtitles_of_several_videos_match_by_name():
    Path("cues").mkdir()
    for name in "ab":
        Path(f"cues/{name}.srt").write_text(FORMS["any name.srt"])
    only_a = as_submission({"a": TRUTH})
    for references in ("cues", ("cues/a.srt", "cues/b.srt")):
        assert vidcap.score(only_a, references, dense=True)["SODA_c"] == pytest.approx(0.5)


def test_subtitles_beside_their_video_count_from_its_first_frame():
    with av.open("film.mkv", "w") as file:
        picture, sound = (
            file.add_stream("mpeg4", 1, width=32, height=32),
            file.add_stream("flac", 8000),
        )
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 16000), np.int16))
        silence.sample_rate, silence.pts = 8000, 0
        file.mux([*sound.encode(silence), *sound.encode(None)])
        for second in (2, 3, 4):
            frame = av.VideoFrame(32, 32, "yuv420p")
            frame.pts = second
            file.mux(picture.encode(frame))
        file.mux(picture.encode(None))
    Path("film.srt").write_text("1\n00:00:02,000 --> 00:00:04,000\na dog runs\n")
    truth = as_references({"film": [Event(0, 2, "a dog runs")]})
    assert vidcap.score("film.srt", truth, dense=True)["Recall"] == 1


def test_odd_events_count_as_predictions():
    odd = [Event(-1, 10, TRUTH[0].caption), Event(25, 10, "reversed"), Event(4, 4, ""), TRUTH[1]]
    scores = vidcap.score(as_submission({"a": odd}), as_references({"a": TRUTH}), dense=True)
    assert (scores["Precision"], scores["Recall"]) == (0.5, 1)


def test_only_english_loses_its_other_characters_and_gets_meteor():
    accented, cut = ({"a": [Event(0, 5, f"a caf{end} is very busy")]} for end in ("é", ""))
    assert score_events(accented, [cut]).scores()["Bleu_4"] == pytest.approx(1)
    assert score_events(accented, [cut], "fr").scores()["Bleu_4"] < 0.01
    chinese = as_references({"a": [Event(0, 5, "一只小狗在跑")]})
    scores = vidcap.score(chinese, chinese, dense=True)
    assert scores == pytest.approx({"CIDEr": 0, "Bleu_4": 1, "Precision": 1, "Recall": 1})


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.json", '{"film": "a dog"}', "need each caption's start and end"),
        ("p.json", json.dumps(as_submission({"other": TRUTH})), r"none of .* \(other\)"),
        (
            "p.json",
            '{"film": {"timestamps": [[0, 1]], "sentences": ["a b", "c d"]}}',
            "each of its 2",
        ),
        ("p.json", '{"film": [{"timestamp": [0, NaN], "sentence": "a"}]}', "'nan' is not a time"),
        ("p.csv", "video,start_frame,end_frame,caption\nfilm,1,9,a dog", "predictions.time_unit"),
        ("p.srt", "a dog runs", r"^p\.srt"),
    ],
)
def test_bad_predictions_get_a_message(name, text, message):
    Path(name).write_text(text)
    with pytest.raises(VidcapError, match=message):
        vidcap.score(name, as_references({"film": TRUTH}), dense=True)
