"""The tally of raters' files: who counts, for how much, and how far they agree."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from support.study import tally
from vidcap.cli import app
from vidcap.study.files import CRITERIA, HUMAN
from vidcap.study.tally import ordinal_alpha
from vidcap.support.errors import VidcapError

# The example with missing answers in Krippendorff's "Computing Krippendorff's Alpha-Reliability"
# (2011): a row for each observer, a column for each unit. Its ordinal alpha is 0.815.
PUBLISHED = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
ITEMS = [f"{clip}-{place}" for clip in range(1, 7) for place in (1, 2)]


@pytest.fixture(autouse=True)
def key(in_a_folder_of_its_own):
    items = {item: ["ours"] if item.endswith("1") else [HUMAN] for item in ITEMS}
    items["1-1"].append("twin")
    Path("study").mkdir()
    key = {"study": "abc", "systems": ["ours", "twin", HUMAN], "items": items}
    Path("study/key.json").write_text(json.dumps(key))


def write_answers(file, rater, marks, **fields):
    """`marks` has a digit for each item, given for all three criteria, or a dot for none."""
    answers = {
        item: dict.fromkeys(CRITERIA, int(mark))
        for item, mark in zip(ITEMS, marks, strict=False)
        if mark != "."
    }
    ratings = {"study": "abc", "group": "rate", "rater": rater, "answers": answers}
    Path(file).write_text(json.dumps(ratings | fields))
    return Path(file)


def run_tally(*arguments):
    result = CliRunner().invoke(app, ["study", "tally", *map(str, arguments)])
    assert result.exit_code == 0, result.exception
    return result


def printed(*files):
    return " ".join(run_tally(*files).stdout.split())


def test_alpha_matches_the_published_example():
    units = [[int(mark) for mark in unit if mark != "."] for unit in zip(*PUBLISHED, strict=True)]
    assert ordinal_alpha(units) == pytest.approx(0.815, abs=5e-4)
    files = [write_answers(f"{at}.json", f"r{at}", marks) for at, marks in enumerate(PUBLISHED)]
    assert "C1 0.82, C2 0.82, C3 0.82, C4 undefined" in printed(*files)


def test_alpha_of_two_choices_is_the_nominal_alpha():
    """For two values it is 1 - (n - 1) * disagreeing pairs / (zeros * ones)."""
    units = [[0, 0]] * 5 + [[1, 1]] + [[0, 1]] * 4
    assert ordinal_alpha(units) == pytest.approx(1 - 19 * 4 / (14 * 6))


@pytest.mark.parametrize("units", [[], [[1], [5]], [[3, 3], [3, 3], [5]]])
def test_alpha_is_undefined_without_pairs_or_variation(units):
    assert ordinal_alpha(units) is None


def test_empty_partial_and_duplicate_files_are_told_apart():
    files = [
        write_answers("empty.json", "Ann", ""),
        write_answers("partial.json", "Bo", "1"),
        write_answers("first.json", "Dan", "45"),
        write_answers("second.json", "dan", "45" * 6),
    ]
    text = printed(*files)
    for part in (
        "| ours | 3.57 | 3.57 | 3.57 | - |",  # six 4s and one 1
        "Raters: 2 (1 partial) for C1 to C3, 0 for C4.",
        "Answers behind each mean: C1 2 to 7, C2 2 to 7, C3 2 to 7, C4 0.",
        "| Ann | rate | 0 of 36 | empty, not counted |",
        "| Bo | rate | 3 of 36 | partial |",
        "| dan | rate | 36 of 36 | complete |",
        "first.json and second.json count as one rater",
    ):
        assert part in text
    assert "They differ" not in text and printed(*reversed(files)) == text


@pytest.mark.parametrize("spelling", ["ZOË  LI", " zoë li ", "Zoe\u0308\u00a0Li", "Zoë Li"])
def test_one_raters_files_are_joined_and_the_later_answer_counts(spelling):
    later = write_answers("a.json", "Zoë Li", "5", saved="2026-03-01T10:00:00.000Z")
    earlier = write_answers("b.json", spelling, "12", saved="2026-03-01T09:00:00.000Z")
    rows = tally(Path("study"), [later, earlier]).rows
    assert [row[1] for row in rows] == ["5.00", "5.00", "2.00"]
    assert "They differ in 3 of the answers, where a.json counts" in printed(later, earlier)


def test_each_answers_own_time_decides_whichever_file_was_saved_last():
    def at(*hours):
        times = (dict.fromkeys(CRITERIA, f"2026-03-01T{hour}:00:00+01:00") for hour in hours)
        return dict(zip(ITEMS, times, strict=False))

    files = [
        write_answers("a.json", "Dan", "11", times=at(10, 14), saved="2026-03-02T00:00:00Z"),
        write_answers("b.json", "Dan", "55", times=at(12, 12), saved="2026-03-01T12:00:00Z"),
    ]
    assert [row[1] for row in tally(Path("study"), files).rows] == ["5.00", "5.00", "1.00"]
    assert "They differ in 6 of the answers, where the newest of each counts" in printed(*files)


def test_a_file_given_twice_counts_once():
    file = write_answers("a.json", "Dan", "12")
    assert printed(file, file) == printed(file)


def test_the_same_answers_under_two_names_are_pointed_out():
    copies = [write_answers(f"{name}.json", name, "12345123") for name in ("Ann", "Bo")]
    assert "Ann and Bo gave the same 24 answers" in printed(*copies)
    beginners = [write_answers(f"{name}.json", name, "12") for name in ("Ann", "Bo")]
    assert "gave the same" not in printed(*beginners)


def test_files_that_do_not_say_when_they_were_saved_still_tally():
    """Pages that an earlier release made write them so."""
    Path("rate.json").write_text(
        '{"study":"abc","group":"rate","rater":"Dan","answers":{"1-1":{"relevance":2}}}'
    )
    Path("guess.json").write_text(
        '{"study":"abc","group":"guess","rater":"Dan","answers":{"1-1":{"human":1}}}'
    )
    table = tally(Path("study"), [Path("rate.json"), Path("guess.json")])
    assert table.rows[:2] == [[name, "-", "2.00", "-", "1.00"] for name in ("ours", "twin")]


def test_a_name_is_printed_on_a_terminal_that_lacks_its_letters():
    file = write_answers("a.json", "Zoe\u0308", "12")
    result = CliRunner(charset="ascii").invoke(app, ["study", "tally", str(file)])
    assert result.exit_code == 0 and r"Zo\xeb" in result.stdout


def test_latex_names_no_rater():
    result = run_tally(*(write_answers(f"{n}.json", n, "12") for n in ("Dan", "dan")), "--latex")
    assert result.stdout.endswith("\\end{table*}\n") and "dan" not in result.stdout.lower()
    assert "Krippendorff" in result.stdout and "Dan.json and dan.json" in result.stderr


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"study": "other"}, "belongs to another study"),
        ({"group": "both"}, "not a file that a rating page saved .group"),
        ({"saved": "yesterday"}, "not a file that a rating page saved .saved"),
        ({"times": {"1-1": {"coherence": "noon"}}}, "times.1-1.coherence"),
        ({"answers": {"9-9": {}}}, "no item '9-9'"),
        ({"answers": {"1-1": {"coherence": "5"}}}, "answers.1-1.coherence"),
        ({"answers": {"1-1": {"coherence": 6}}}, "item 1-1, 'coherence': 6, is not one"),
        ({"answers": {"1-1": {"human": 1}}}, "item 1-1, 'human': 1, is not one"),
    ],
)
def test_a_wrong_file_is_named_with_its_fault(fields, message):
    with pytest.raises(VidcapError, match=f"a.json.*{message}"):
        tally(Path("study"), [write_answers("a.json", "Dan", "", **fields)])


def test_a_file_of_no_bytes_asks_for_another():
    Path("a.json").touch()
    with pytest.raises(VidcapError, match="is empty: ask its rater"):
        tally(Path("study"), [Path("a.json")])
