"""The report's events in a browser: 18 of them, in a portrait video that changes its colour."""

import io
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from support.servers import serving
from support.videos import ffmpeg, nearest_colour
from vidcap.config.sections import Architecture, ReportParams
from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.dense_evaluation import score_dense
from vidcap.evaluation.experiment import score_predictions
from vidcap.evaluation.results import Predictions
from vidcap.extraction.stores import hash_videos
from vidcap.report.writing import write_report
from vidcap.scoring.dense import Event

EVENTS = [Event(2 * n, 2 * n + 2, f"a dog takes step number {n + 1}") for n in range(18)]


@pytest.fixture(scope="module")
def folder(needs_ffmpeg, tmp_path_factory):
    """The video is red, but blue during its fifth event, from 8 to 10 seconds."""
    spans = {f"long@{event.start}-{event.end}": (event.start, event.end) for event in EVENTS}
    said = {id: event.caption for id, event in zip(spans, EVENTS, strict=True)}
    references = {id: [caption] for id, caption in said.items()}
    cuttings = {"found": EVENTS[:16], "equal": EVENTS[:9], "scenes": EVENTS[:3], "given": EVENTS}
    predictions = Predictions(
        model=Architecture(name="predictions", settings={}),
        captions={"seed-1": said},
        events={cutting: {"seed-1": {"long": events}} for cutting, events in cuttings.items()},
    )
    sizes = {"train": 0, "val": 0, "test": 18}
    data = DataCard(format="table", clips=sizes, captions=sizes, dropped={}, signature="")
    with chdir(tmp_path_factory.mktemp("events")):
        blue = "drawbox=color=blue:t=fill:enable='gte(t,8)*lt(t,10)'"
        ffmpeg(f"-f lavfi -i color=red:s=90x160:r=5:d=36,{blue} -pix_fmt yuv420p long.mp4")
        dense = {"test": score_dense(predictions, references, spans, "en")}
        result = score_predictions(predictions, {}, references).model_copy(update={"dense": dense})
        videos = hash_videos(dict.fromkeys(spans, Path("long.mp4").absolute()), spans)
        write_report(Path("reports"), {"one": result}, ReportParams(), data, references, videos)
        return Path("reports").absolute()


def assert_the_fifth_event_plays(page, buttons):
    page.evaluate(
        "times = []; addEventListener('timeupdate', (e) => times.push(e.target.currentTime), true)"
    )
    page.locator(buttons).nth(4).click()
    page.wait_for_function("$('video').paused && $('video').currentTime >= 10")
    times = page.evaluate("times")
    assert 8 <= min(times) < 9 and max(times) < 11.5
    assert page.locator("#events [aria-pressed=true]").count() == 2  # its bar, and its line


def test_an_event_plays_from_its_start_on_a_server_without_ranges(browser, folder):
    with serving(folder) as server:
        page = browser.open("index.html", server)
        assert_the_fifth_event_plays(page, ".lane button")
        page.evaluate(
            "new Promise(done => { $('video').onseeked = done; $('video').currentTime = 9 })"
        )
        picture = Image.open(io.BytesIO(page.locator("video").screenshot()))
        assert nearest_colour(picture.getpixel((picture.width // 2, 10))) == 2


def test_firefox_does_so_too_and_escape_closes_it_after_a_click_on_its_controls(firefox, folder):
    with serving(folder) as server:
        tab = firefox.open(folder / "index.html")
        tab.command("navigate", url=f"{server}index.html", wait="complete")
        tab.click(".lane button:nth-child(5)")
        tab.wait_for("$('video').paused && $('video').currentTime >= 10")
        assert tab.evaluate("$('video').played.start(0)") == pytest.approx(8, abs=0.2)
        tab.click("video")
        tab.type("\x1b")
        tab.wait_for("!$('video')")


def test_an_event_plays_from_its_list_and_nothing_loads_before(browser, folder):
    page = browser.open(folder / "index.html")
    assert page.locator("video").count() == 0
    assert_the_fifth_event_plays(page, "#event-lists button")
    page.click("#events .play")
    page.click("#events .play")
    page.wait_for_function("$('video').currentTime > 0 && $('video').currentTime < 8")
    page.evaluate("scrollTo(0, 0)")
    page.wait_for_function("$('video').paused")
    page.locator("#event-lists li button").last.click()
    page.wait_for_function("$('video').currentTime > 30.1")
    page.locator("article .play").first.click()  # one video plays at a time
    assert page.locator("video").count() == page.locator("article video").count() == 1


def test_leaving_an_event_neither_stops_the_video_nor_keeps_the_event_marked(browser, folder):
    page = browser.open(folder / "index.html")
    page.locator(".lane button").nth(4).click()
    page.wait_for_function("$('video').currentTime > 8")
    page.evaluate("$('video').playbackRate = 0.1")  # so the event lasts, however busy the machine
    box = page.locator("video").bounding_box()
    page.click("video", position={"x": box["width"] / 2, "y": box["height"] - 20})  # its slider
    page.wait_for_function("$('video').currentTime > 15 && !$('video').seeking")
    page.evaluate("$('video').playbackRate = 1")
    page.wait_for_function("$('video').currentTime > 20", timeout=15_000)
    page.keyboard.press("Escape")
    page.click("#events .play")  # which starts at 0:00
    assert page.locator("#events [aria-pressed=true]").count() == 0


@pytest.mark.parametrize("size", [(360, 700), (1280, 720)])
def test_a_portrait_video_leaves_the_timeline_in_view(browser, folder, size):
    page = browser.open(folder / "index.html")
    page.set_viewport_size({"width": size[0], "height": size[1]})
    page.locator(".lane button").first.click()
    page.wait_for_function("$('video').currentTime > 0")
    for part in ("video", "#timeline"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


@pytest.mark.parametrize(("width", "count"), [(360, 18), (240, 9)])
def test_a_bar_shows_its_whole_number_or_none(browser, folder, width, count):
    page = browser.open(folder / "index.html")
    page.set_viewport_size({"width": width, "height": 700})
    shown = page.locator(".lane").first.evaluate(
        """lane => [...lane.querySelectorAll("b")].flatMap((number) => {
          const [inner, bar] = [number, number.parentNode].map((e) => e.getBoundingClientRect());
          if (inner.top >= bar.bottom) return [];
          return inner.left >= bar.left && inner.right <= bar.right ? number.innerText : "cut";
        })"""
    )
    assert shown == [str(n + 1) for n in range(count)]


def test_the_best_row_is_marked_and_given_times_do_not_count(browser, folder):
    table = browser.open(folder / "index.html").locator("table", has_text="SODA_c")
    best = table.locator("tr:has([data-label=SODA_c] strong) th")
    assert best.all_inner_texts() == ["one, found events"]


def test_a_missing_video_says_so(browser, folder):
    page = browser.open(Path(shutil.copy(folder / "index.html", ".")))
    page.locator(".lane button").first.click()
    expect(page.get_by_role("alert")).to_contain_text("folder “clips”")
