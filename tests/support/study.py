"""A small user study, and its table as `vidcap study tally` makes it."""

import json
from types import SimpleNamespace

from vidcap.extraction.stores import Videos
from vidcap.study.files import read_key
from vidcap.study.raters import read_raters
from vidcap.study.tally import ratings_table
from vidcap.study.writing import write_study

# Then two clicks are close in time for the page, however busy the machine is.
STOP_TIMERS = "void (window.setTimeout = () => {})"


def make_study(folder, videos, count=3, spans=(), reference="A pattern slides."):
    """Three captions a clip, so `rate.html` asks nine questions about each."""
    ids = list(videos)

    def result(caption):
        run = SimpleNamespace(captions=[caption + " and on" * 2 * at for at in range(len(ids))])
        return SimpleNamespace(test=SimpleNamespace(ids=ids, runs=[run]))

    results = {"first_system": result("a dog runs"), "second_system": result("a cat sits")}
    references = {id: [reference] for id in ids}
    write_study(folder, results, references, Videos({}, videos, dict(spans)), count, 0)
    return folder


def answers_in(path):
    answers = json.loads(path.read_text())["answers"]
    return {item: list(by_question.values()) for item, by_question in answers.items()}


def tally(folder, files):
    key = read_key(folder)
    return ratings_table(key, read_raters(files, key))
