"""The explanation's page and figure, made from weights that are known."""

import base64
import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from matplotlib import colormaps
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from playwright.sync_api import expect

from vidcap.catalog.preprocess import View
from vidcap.explain.attention_figure import attention_figure
from vidcap.explain.explanation import Explanation
from vidcap.explain.writing import write_explanation
from vidcap.media.frames import Frames
from vidcap.systems.system import Caption
from vidcap.systems.trace import Trace

WORDS = ("a", "dog", "runs")
FRAME_WEIGHTS = np.array([[0.7, 0.2, 0.1], [0.1, 0.6, 0.3], [0.25, 0.25, 0.5]])
STREAM_SHARES = np.array([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]])
# Each frame is white on the left and black on the right. The first attends to a black region.
REGIONS = np.array([[[0.1, 0.7], [0.1, 0.1]], [[0.25] * 2] * 2, [[0.1, 0.1], [0.4, 0.4]]])
PIXELS = np.zeros((3, 64, 64, 3), np.uint8)
PIXELS[:, :, :32] = 255
EXPLANATION = Explanation(
    "clip.mp4",
    [Caption(" ".join(WORDS), 0, WORDS)],
    ["frames", "a_stream_with_a_long_name"],
    Frames(PIXELS, np.arange(3), np.array([0.5, 1.5, 2.5])),
    Trace(FRAME_WEIGHTS, STREAM_SHARES, REGIONS),
    "best (mam_rnn, seed 1)",
    View(256, 224),
)
REGION_COLOURS = colormaps["viridis"](REGIONS / 0.7, bytes=True)[..., :3]


def page_of(browser, explanation=EXPLANATION):
    write_explanation(explanation, Path("why.html"))
    return browser.open(Path("why.html"))


def pixels_of(picture):
    return np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"))


def at_centres(pixels, rows, columns):
    """The colour in the middle of each cell of a grid."""
    down, across = (
        ((np.arange(cells) + 0.5) * side / cells).astype(int)
        for cells, side in zip((rows, columns), pixels.shape, strict=False)
    )
    return pixels[down][:, across, :3].astype(int)


def test_on_the_page_colour_shows_the_weight_whatever_lies_under_it(browser):
    page = page_of(browser)
    shown = [at_centres(pixels_of(m.screenshot()), 2, 2) for m in page.locator("img.regions").all()]
    assert np.array(shown) == pytest.approx(REGION_COLOURS, abs=2)
    address = page.locator("img.regions").first.get_attribute("src")
    middle = pixels_of(base64.b64decode(address.partition(",")[2]))[48, 30:34]
    assert (middle == 160).all(-1).any()  # the frame's one edge is traced


def test_the_pages_legend_has_the_maps_colours_and_scale(browser):
    page = page_of(browser)
    assert page.locator("#legend span").all_inner_texts() == ["0.0%", "35.0%", "70.0%"]
    bar = at_centres(pixels_of(page.locator("#legend .colours").screenshot()), 1, 10)[0]
    expected = colormaps["viridis"]((np.arange(10) + 0.5) / 10, bytes=True)[:, :3]
    assert bar == pytest.approx(expected, abs=6)
    page.uncheck("#heat")
    assert page.locator(".still:visible").count() == 3
    assert page.locator(".regions:visible").count() == 0


def test_each_label_is_with_its_own_frame_or_stream(browser):
    page = page_of(browser)
    assert page.inner_text("#model") == "Captioned by best (mam_rnn, seed 1)"
    page.keyboard.press("ArrowRight")
    assert page.locator("h2").all_inner_texts() == [
        "Share of each stream for “dog”",
        "Weight of each frame for “dog”",
    ]
    frames = [text.split() for text in page.locator("figure").all_inner_texts()]
    assert frames == [["0.50", "s", "10%"], ["1.50", "s", "60%"], ["2.50", "s", "30%"]]
    for place, share in enumerate(["60%", "40%"]):
        name, bar = (page.locator(f"#streams {tag}").nth(place) for tag in ("> span", "output"))
        assert bar.inner_text() == share
        middles = [
            box["y"] + box["height"] / 2 for box in (name.bounding_box(), bar.bounding_box())
        ]
        assert middles[0] == pytest.approx(middles[1], abs=3)


def laid_out(explanation):
    figure = attention_figure(explanation)
    FigureCanvasAgg(figure).draw()
    return figure


def test_in_the_figure_colour_shows_the_weight_and_each_scale_has_a_legend():
    figure = laid_out(EXPLANATION)
    panel = figure.axes[1].get_window_extent().transformed(figure.dpi_scale_trans.inverted())
    attention_figure(EXPLANATION).savefig("maps.png", bbox_inches=panel)
    maps = at_centres(pixels_of(Path("maps.png").read_bytes()), 2, 6)
    assert maps == pytest.approx(np.hstack(list(REGION_COLOURS)), abs=2)
    legends = {
        (panel.get_xlabel() or panel.get_ylabel()).replace("\n", " "): (
            panel.get_xlim() if panel.get_xlabel() else panel.get_ylim()
        )
        for panel in figure.axes
        if panel.get_xlabel() or panel.get_ylabel()
    }
    assert legends == {
        "Weight of each region": (0, 0.7),
        "Weight of each frame": (0, 0.7),
        "Share of each stream": (0, 1),
    }


def test_in_the_figure_each_time_stands_under_its_frame_and_the_model_is_named():
    figure = laid_out(EXPLANATION)
    strip = figure.axes[0].get_window_extent()
    labels = [label for panel in figure.axes for label in panel.get_xticklabels()]
    centres = {label.get_text(): label.get_window_extent().intervalx.mean() for label in labels}
    for place, time in enumerate(["0.50 s", "1.50 s", "2.50 s"]):
        assert centres[time] == pytest.approx(strip.x0 + strip.width * (place + 0.5) / 3, abs=2)
    assert strip.width / strip.height == pytest.approx(3)
    assert "Model: best (mam_rnn, seed 1)" in [text.get_text() for text in figure.texts]


@pytest.mark.parametrize("count", [1, 3, 16])
@pytest.mark.parametrize("kinds", ["frames streams regions", "streams regions", "frames", ""])
def test_no_labels_of_the_figure_overlap(count, kinds):
    trace = Trace(
        np.full((3, count), 1 / count) if "frames" in kinds else None,
        STREAM_SHARES if "streams" in kinds else None,
        np.resize(REGIONS, (count, 2, 2)) if "regions" in kinds else None,
    )
    frames = Frames(PIXELS[[0] * count], np.arange(count), 100.0 + np.arange(count))
    figure = laid_out(replace(EXPLANATION, frames=frames, trace=trace))
    texts = [*figure.texts]
    for axis in (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)):
        low, high = sorted(axis.get_view_interval())
        ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=False)
        texts += [axis.label, *(label for place, label in ticks if low <= place <= high)]
    boxes = [(text.get_text(), text.get_window_extent()) for text in texts if text.get_text()]
    panels = [("a panel", panel.get_window_extent()) for panel in figure.axes]
    for place, (text, box) in enumerate(boxes):
        assert not [(text, other) for other, its in boxes[:place] + panels if box.overlaps(its)]


def test_a_model_with_no_attention_still_gets_a_page(browser):
    page = page_of(browser, replace(EXPLANATION, trace=Trace(None, None, None)))
    assert page.inner_text("#words") == "a dog runs" and page.locator("img").count() == 3
    assert page.locator("#legend, output").count() == 0


def with_many_frames(words):
    frames = Frames(PIXELS[[0] * 16], np.arange(16), np.arange(16.0))
    trace = Trace(np.full((len(words), 16), 1 / 16), None, np.resize(REGIONS, (16, 2, 2)))
    return replace(EXPLANATION, captions=[Caption("", 0, words)], frames=frames, trace=trace)


def test_on_a_phone_the_words_stay_in_view_and_leave_room_for_the_frames(browser):
    page = page_of(browser, with_many_frames(WORDS * 20))
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    assert page.evaluate("scrollY") > 300
    page.locator("#words button").nth(58).evaluate("word => word.focus({preventScroll: true})")
    page.keyboard.press("ArrowRight")  # from the focused word, where the chosen one was the first
    expect(page.locator("#words button").last).to_have_attribute("aria-pressed", "true")
    for part in ("#words button", "#frames output"):
        expect(page.locator(part).last).to_be_in_viewport(ratio=0.99)
    assert page.locator("#words").bounding_box()["height"] < 700 / 3


@pytest.mark.parametrize(
    ("changes", "said", "unsaid"),
    [
        ({}, ["model's crop", "all streams, blended, each by its share"], ["no sound"]),
        ({"silent_streams": ("frames",)}, ["video has no sound", "frames (no sound)"], []),
        ({"view": View((224, 224), 224)}, ["the whole frame"], ["crop"]),
        ({"view": None}, ["sees no pictures"], ["crop"]),
        ({"trace": Trace(None, STREAM_SHARES, None)}, [], ["blended"]),
        ({"trace": Trace(FRAME_WEIGHTS, None, None), "stream_names": ["one"]}, [], ["blended"]),
    ],
)
def test_the_page_and_the_figure_say_what_could_be_misread(browser, changes, said, unsaid):
    explanation = replace(EXPLANATION, **changes)
    figure = attention_figure(explanation)
    labels = [label for panel in figure.axes for label in panel.get_xticklabels()]
    in_figure = " ".join(text.get_text() for text in [*figure.texts[::-1], *labels])
    for text in (page_of(browser, explanation).inner_text("body"), " ".join(in_figure.split())):
        assert [part for part in said + unsaid if part in text] == said


def test_one_pass_in_firefox_from_right_to_left(firefox):
    write_explanation(with_many_frames(("كلب", "يجري", "بسرعة")), Path("why.html"))
    tab = firefox.open("why.html")
    tab.evaluate("scrollTo(0, document.body.scrollHeight)")
    tab.click("#words button:last-child")
    tab.type("→")
    assert tab.texts("h2") == ["Weight of each frame for “يجري”"]
    assert tab.texts("output") == ["6%"] * 16 and tab.evaluate("scrollY") > 300
    assert tab.evaluate("$('#words').getBoundingClientRect().top") == pytest.approx(0, abs=1)
