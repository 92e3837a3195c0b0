"""Saving and continuing in a second engine, with spans, AVI files and text that is not Latin."""

import json
import shutil
from pathlib import Path

import pytest

from support.study import STOP_TIMERS, answers_in, make_study, tally
from support.videos import nearest_colour, write_colours
from vidcap.report.pages import write_page
from vidcap.study.files import CRITERIA
from vidcap.study.writing import TEMPLATE

NAME, REFERENCE = "Мария 李", "一只狗在跑"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Each clip is the blue second of a longer file."""
    folder = tmp_path_factory.mktemp("firefox-study")
    codecs = {"mp4": "libx264", "avi": "mpeg4"}
    videos = {kind: write_colours(folder / f"a.{kind}", codec) for kind, codec in codecs.items()}
    return make_study(folder / "study", videos, 2, dict.fromkeys(videos, (2.0, 3.0)), REFERENCE)


def type_keys(tab, keys):
    for line in keys.splitlines(keepends=True):
        tab.wait_for("$('#loading').hidden")
        tab.type(line)


def load(tab, path):
    tab.choose_file("#file", path)
    tab.wait_for("$('#welcome').hidden && $('#loading').hidden")


def save(tab):
    tab.click("#save")
    return tab.download_after("#download")


def test_a_rater_continues_after_a_reload_and_on_another_computer(firefox, study):
    here = firefox.open(study / "pages/rate.html")
    type_keys(here, f"{NAME}\n" + "1" * 8 + " ")
    assert here.evaluate("video.paused") and here.texts("#answered") == ["8 of 18 answered"]
    type_keys(here, "1")
    here.reload()
    assert here.texts("#returning button") == [f"Continue as {NAME} (9 of 18)"]
    here.evaluate(STOP_TIMERS)
    here.click("#returning button", times=2)  # the clip comes to lie under the pointer
    here.click("#save", times=2)
    assert here.texts("h1") == ["9 questions are still open"]
    assert here.question_after("#clear", accept=False).endswith("You have not saved them.")
    first = here.download_after("#download")
    assert first.name == "rate-Мария-李.json"

    there = firefox.open(study / "pages/rate.html")
    assert there.texts("#returning button") == []
    load(there, first)
    there.click("#back")
    type_keys(there, "543" * 3 + "\n" + "543" * 3 + "\n")
    second = there.download_after("#download")

    here.reload()
    load(here, second)
    assert "9 from the file, 0 from this browser" in here.texts("#merged")[0]
    third = here.download_after("#download")
    for files in ([third], [first, second]):
        assert [row[1:4] for row in tally(study, files).rows] == [["5.00", "4.00", "3.00"]] * 3
    assert here.question_after("#clear", accept=True).endswith("your answers are lost.")
    here.wait_for("!$('#welcome').hidden")
    assert here.texts("#returning button") == []


def test_guessing_with_two_tabs_and_the_browsers_back(firefox, study):
    tab = firefox.open(study / "pages/guess.html")
    type_keys(tab, "Dan\n")
    for _ in range(6):
        tab.wait_for("$('video').currentTime > 0")
        assert tab.evaluate("$('video').duration") == pytest.approx(1, abs=0.2)
        assert nearest_colour(tab.colour_of("video")) == 2
        is_human = tab.texts(".caption")[0].replace(" ", "") == REFERENCE
        type_keys(tab, "mp\n" if is_human else "pm\n")
    tab.command("traverseHistory", delta=-1)
    tab.wait_for("$('#place').textContent === 'Caption 6 of 6'")
    other = firefox.open(study / "pages/guess.html", beside=tab)
    other.click("#returning button")
    table = tally(study, [other.download_after("#download")])
    assert [row[-1] for row in table.rows] == ["0.00", "0.00", "1.00"]


def test_a_study_of_thousands_of_clips_continues_from_a_file_without_times(firefox, study):
    items = [f"{number}-1" for number in range(3000)]
    shutil.copy(study / "pages/clips/1.mp4", ".")
    screens = [("1.mp4", [(item, "a dog")]) for item in items]
    names = {"study": "large", "group": "rate"}
    write_page(Path("rate.html"), TEMPLATE, **names, screens=screens, criteria=CRITERIA)
    answers = {item: dict.fromkeys(CRITERIA, 3) for item in items[:-1]}
    Path("old.json").write_text(json.dumps(names | {"rater": "Dan", "answers": answers}))
    tab = firefox.open("rate.html")
    load(tab, Path("old.json"))
    assert tab.texts("#place") == ["Clip 3000 of 3000"]
    type_keys(tab, "12")
    tab.reload()
    tab.click("#returning button")
    assert answers_in(save(tab)) == {item: [3, 3, 3] for item in items} | {items[-1]: [1, 2]}
