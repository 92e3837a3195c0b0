"""The report's page in a browser, made from results whose every figure is known."""

import base64
import io
import shutil
from contextlib import chdir
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from support.videos import ffmpeg, nearest_colour, write_colours
from vidcap.config.sections import Architecture, ReportParams
from vidcap.datasets.dataset import DataCard
from vidcap.evaluation.experiment import score_predictions
from vidcap.evaluation.results import Predictions, Result, Run, SplitResult
from vidcap.extraction.stores import Videos, hash_videos
from vidcap.report.curves import curve_pictures
from vidcap.report.previews import filmstrips
from vidcap.report.results_tables import main_table
from vidcap.report.summary import lead, summarise
from vidcap.report.writing import write_report
from vidcap.scoring.metrics import CAPTION_METRICS, statistic_columns
from vidcap.training.curves import Epoch

LONG = "transformer_with_a_very_long_name_" * 3 + "x"
DESKTOP = {"width": 1280, "height": 800}
IDS = ["mp4", "avi", "mp4-span", "avi-span", "broken", *(f"v{n}" for n in range(55))]
REFERENCES = {id: ["someone is there", "it moves", "it is a video"] for id in IDS}
REFERENCES["v3"] = [*REFERENCES["v3"], "A Zebra grazes (slowly) by a café"]
REFERENCES["v4"] = [
    "First, an owl hoots; then it flies",
    "猫がギターを弾く",
    "बिल्ली सोती है",
    "قطة، تنام",
]
CAPTIONS = {
    "base": {"v1": "a man plays a guitar", "v2": "a woman plays a guitar"},
    LONG: {"v1": "a man plays a guitar", "v2": "a woman plays a drum", "v7": "two cats sleep"},
}
# Each seed's validation scores. The kept epochs are the second and the fourth.
CURVES = {1: [1.0, 6.263, 4.0, 5.0], 2: [2.0, 3.0, 3.5, 6.0, 5.5]}
NOTHING_IS_CUT_OFF = """[...document.querySelectorAll("td, th")]
  .every((cell) => cell.getBoundingClientRect().right <= document.documentElement.clientWidth)"""


def split(ids, captions, ciders):
    columns = statistic_columns()
    statistics = np.ones((len(ids), sum(statistic.width for statistic in columns)))
    statistics[:, columns[CAPTION_METRICS["CIDEr"].statistic]] = np.reshape(ciders, (-1, 1))
    said = [captions.get(id, "a dog runs") for id in ids]
    run = Run(name="seed-1", captions=said, statistics=statistics.tolist(), shuffled_cider=0.1)
    return SplitResult(ids=ids, runs=[run])


def results(ids=IDS):
    """The baseline's CIDEr-D rises from clip to clip, and the other's falls half as fast."""
    curves = tuple(
        Epoch(seed=seed, epoch=epoch, loss=seed / epoch, val_cider=score, val_loss=2 / epoch)
        for seed, scores in CURVES.items()
        for epoch, score in enumerate(scores, 1)
    )
    rising = np.arange(len(ids)) / 10
    return {
        name: Result(
            model=Architecture(name="predictions", settings={}),
            recipes={},
            train_clips=0,
            curves=curves if name == LONG else (),
            val=split(["val"], {}, [5.874]),
            test=split(ids, CAPTIONS[name], ciders),
            parameters=1_000_000,
        )
        for name, ciders in (("base", rising), (LONG, rising[::-1] / 2))
    }


def data_card(ids):
    sizes = {"train": 0, "val": 1, "test": len(ids)}
    return DataCard(format="table", clips=sizes, captions=sizes, dropped={}, signature="")


def report(videos, ids=IDS, **params):
    references = {id: REFERENCES.get(id, ["r"] * 20) for id in ids}
    params = ReportParams(against="base", **params)
    write_report(Path("reports"), results(ids), params, data_card(ids), references, videos)
    return Path("reports/index.html").absolute()


def some_videos():
    mp4, avi = write_colours(Path("a.mp4"), "libx264"), write_colours(Path("a.avi"), "mpeg4")
    Path("broken.mp4").write_text("not a video")
    paths = {"mp4": mp4, "avi": avi, "mp4-span": mp4, "avi-span": avi}
    spans = {"mp4-span": (2.0, 3.0), "avi-span": (2.0, 3.0)}
    return hash_videos(paths | {"broken": Path("broken.mp4").absolute()}, spans)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("report")):
        return report(some_videos(), columns=["parameters", "epoch"])


@pytest.fixture
def page(browser, file):
    page = browser.open(file)
    yield page
    page.close()


def listed(page):
    return page.locator("article h3").all_inner_texts()


def card(page, id):
    page.fill("#search", id)
    return page.locator("article", has=page.get_by_role("heading", name=id, exact=True))


def stills(card):
    address = card.locator("img").get_attribute("src")
    strip = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2]))).convert("RGB")
    return [nearest_colour(strip.getpixel((strip.width * n // 8, 20))) for n in (1, 3, 5, 7)]


def style(page, selector, name):
    return page.eval_on_selector(selector, f"e => getComputedStyle(e).{name}")


@pytest.mark.parametrize("kind", ["mp4", "avi"])
def test_a_filmstrip_covers_the_clip_or_only_its_span(page, kind):
    assert stills(card(page, kind)) == [0, 1, 2, 3]
    assert stills(card(page, f"{kind}-span")) == [2, 2, 2, 2]


@pytest.mark.parametrize("id", ["mp4", "avi"])
def test_a_clip_plays(page, id):
    card(page, id).locator(".play").click()
    page.wait_for_function("document.querySelector('video').currentTime > 0.2")
    width, duration = page.eval_on_selector("video", "v => [v.videoWidth, v.duration]")
    assert width == 64 and duration == pytest.approx(4, abs=0.2)
    page.click(".play[aria-expanded=true]")
    assert page.locator("video").count() == 0


@pytest.mark.parametrize("kind", ["mp4", "avi"])
def test_a_span_plays_only_its_own_seconds(page, kind):
    card(page, f"{kind}-span").locator(".play").click()
    page.wait_for_function("document.querySelector('video').currentTime > 0")
    assert page.eval_on_selector("video", "v => v.duration") == pytest.approx(1, abs=0.2)
    picture = Image.open(io.BytesIO(page.locator("video").screenshot()))
    assert nearest_colour(picture.getpixel((picture.width // 2, 10))) == 2


def test_a_mailed_copy_has_its_stills_and_says_why_it_cannot_play(browser, file):
    page = browser.open(Path(shutil.copy(file, "mailed.html")))
    clip = card(page, "mp4")
    clip.locator(".play").click()
    assert "folder “clips”" in clip.locator(".problem").inner_text()
    assert clip.locator("img").evaluate("image => image.naturalWidth") > 4 * 64
    assert page.locator("video").count() == 0


def test_the_folder_holds_only_the_seconds_that_are_shown():
    source = write_colours(Path("a.mp4"), "libx264")
    videos = hash_videos({"mp4-span": source}, {"mp4-span": (2.0, 3.0)})
    Path("reports/clips").mkdir(parents=True)
    for ending in ("whole.mp4", "mp4"):  # as earlier releases left them
        Path(f"reports/clips/{videos.hashes['mp4-span'][:16]}.{ending}").symlink_to(source)
    report(videos)
    (file,) = Path("reports/clips").iterdir()
    with av.open(str(file)) as copy:
        pixels = [frame.to_ndarray(format="rgb24")[0, 0] for frame in copy.decode()]
    assert list(map(nearest_colour, pixels)) == [2] * 8 and source.exists()


def test_stills_have_the_shape_that_players_show(needs_ffmpeg):
    ffmpeg("-f lavfi -i testsrc2=size=720x576:duration=0.1 -aspect 16:9 -c:v mpeg4 pal.mp4")
    strip = filmstrips(["pal"], hash_videos({"pal": Path("pal.mp4")}))["pal"]
    assert Image.open(io.BytesIO(strip)).size == (4 * 160 + 3 * 2, 90)


def test_no_clip_is_a_link_to_its_file_and_play_clips_turns_them_off(browser):
    videos = some_videos()
    report(videos)
    assert [file.is_symlink() for file in Path("reports/clips").iterdir()] == [False] * 4
    Path("reports/clips/mine.mp4").touch()
    page = browser.open(report(videos, play_clips=False))
    assert [file.name for file in Path("reports/clips").iterdir()] == ["mine.mp4"]
    assert stills(card(page, "mp4")) == [0, 1, 2, 3] and page.locator(".play").count() == 0
    assert Path("a.mp4").stat().st_size


def test_a_page_has_the_same_bytes_once_its_videos_are_gone():
    videos = some_videos()
    first = report(videos).read_bytes()
    assert report(Videos(videos.hashes, {}, videos.spans)).read_bytes() == first


def test_thousands_of_clips_are_drawn_a_screenful_at_a_time(browser):
    page = browser.open(report(Videos({}, {}), [f"v{n}" for n in range(3000)]))
    assert (len(listed(page)), listed(page)[0]) == (24, "v2999")
    page.click("#more")
    assert listed(page) == [f"v{2999 - n}" for n in range(48)]
    assert page.inner_text(":focus h3") == "v2975"


def test_every_seed_has_a_line_with_a_dot_on_its_kept_epoch(page):
    titles = [title.partition(",")[0] for title in page.locator(".chart b").all_inner_texts()]
    assert titles == ["Training loss", "Validation loss", "Validation CIDEr-D"]
    chart = page.locator(".chart").last
    assert chart.locator("polyline").count() == 2
    for seed, kept in ((1, 2), (2, 4)):
        line = chart.locator("polyline", has_text=f"seed {seed}")
        points = line.evaluate(
            """line => [...line.points].map((point) => point.matrixTransform(line.getScreenCTM()))
                 .map(({x, y}) => [x, y])"""
        )
        dot = chart.locator("circle", has_text=f"seed {seed}: kept epoch {kept}").bounding_box()
        centre = [dot["x"] + dot["width"] / 2, dot["y"] + dot["height"] / 2]
        assert len(set(map(tuple, points))) == len(CURVES[seed])
        assert centre == pytest.approx(points[kept - 1], abs=1)
        assert centre[1] == pytest.approx(min(y for _, y in points), abs=1)


def test_a_chart_is_saved_as_a_picture(page):
    with page.expect_download() as download:
        page.locator("text=Save as SVG").last.click()
    saved = Path(download.value.path()).read_bytes()
    assert saved == curve_pictures(results())["Validation CIDEr-D"] and b"Kept epoch" in saved
    assert b"Validation CIDEr-D, with greedy search" in saved


def test_the_two_validation_scores_stand_together_with_the_reason(page):
    cells = page.locator("#legend td").all_inner_texts()
    assert cells == ["seed 1, seed 2", "epoch 2, epoch 4", "626.3, 600.0", "587.4"]
    reason = page.inner_text("#why-they-differ")
    assert "greedy search" in reason and "beam search" in reason


def test_the_tables_count_the_clips_that_were_excluded():
    data = data_card(IDS).model_copy(update={"dropped": {"train clips in dataset.exclude": 2}})
    notes = main_table(summarise(results(), None, data), data).notes
    assert "Dropped from the annotations: 2 train clips in dataset.exclude." in notes


def test_the_columns_the_baseline_and_p_are_explained(page):
    terms, texts = (page.locator(tag).all_inner_texts() for tag in ("dt", "dd"))
    meanings = dict(zip(terms, texts, strict=True))
    titles = page.locator("#scores thead th:not(:first-child)").all_text_contents()
    notes = " ".join(page.locator("#scores li").all_inner_texts())
    for title in titles:
        assert title in meanings or title.startswith("BLEU-") or f"{title}:" in notes, title
    assert "baseline, base," in meanings["Minus base"] and "0.05" in meanings["p"]
    assert page.locator("[data-label='Minus base']").first.inner_text() == "baseline"


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("zebra", ["v3"]),
        ("guitar ", ["v1", "v2"]),
        ("  GUITAR   woman", ["v2"]),
        ("man", ["v1", "v2"]),
        ('"man"', ["v1"]),
        ('"guitar a"', []),
        ("(slowly)", ["v3"]),
        ("cafe\N{COMBINING ACUTE ACCENT}", ["v3"]),
        ("v54", ["v54"]),
        ("guitar, woman", ["v2"]),
        ("guitar,woman.", ["v2"]),
        ('"first an owl hoots then"', ["v4"]),
        ('"a woman, plays"', ["v2"]),
        ('"flies 猫"', []),
        ('"ギター"', ["v4"]),
        ('"सोती"', ["v4"]),
        ('"सोत"', []),
        ('"قطة تنام"', ["v4"]),
    ],
)
def test_search(page, query, found):
    page.fill("#search", query)
    assert sorted(listed(page)) == found
    assert page.inner_text("#count") == f"{len(found)} of 60 clips."


def test_search_shows_the_reference_that_it_found_and_can_be_narrowed(page):
    page.fill("#search", "zebra")
    assert page.locator("mark:visible").all_inner_texts() == ["Zebra"]
    page.select_option("#within", "captions")
    assert listed(page) == []
    page.fill("#search", "drum")
    assert listed(page) == ["v2"]
    page.select_option("#system", "base")
    assert listed(page) == []


def test_each_order_says_what_it_sorts_by(page):
    page.select_option("#system", LONG)
    assert listed(page) == IDS[:24]
    assert page.inner_text("#order-meaning") == f"By the CIDEr-D of {LONG}, highest first."
    page.select_option("#order", "worst")
    assert listed(page)[0] == "v54"
    page.select_option("#order", "disagreement")
    assert listed(page)[:2] == ["v7", "v2"]
    labels = page.locator("article header span").all_inner_texts()
    assert labels[:2] == ["100% of words differ", "40% of words differ"]
    said = page.inner_text("#order-meaning")
    assert "words that differ" in said and "CIDEr" not in said


def test_the_controls_and_the_list_agree_after_back_and_a_reload(page):
    def state():
        return [page.input_value(f"#{id}") for id in ("search", "system", "order")], listed(page)

    start = state()
    page.click("nav >> text=Test clips")
    page.fill("#search", "dog")
    page.select_option("#system", "base")
    page.select_option("#order", "worst")
    page.click("#more")
    chosen = state()
    assert len(chosen[1]) == 48 and chosen[1][0] == "mp4"
    Path("other.html").write_text("Another page")
    page.goto(Path("other.html").absolute().as_uri())
    page.go_back()
    assert state() == chosen
    page.reload()
    assert state() == chosen
    page.go_back()
    page.wait_for_function("!document.querySelector('#search').value")
    assert state() == start


@pytest.mark.parametrize("width", [360, 800, 1280])
def test_a_long_name_leaves_the_caption_most_of_the_row(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    row = page.locator(".captions div", has_text=LONG).first
    assert row.locator(".caption").bounding_box()["width"] > 0.55 * row.bounding_box()["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("systems", [2, 5, 7, 12])
def test_no_column_is_cut_off_on_paper_or_a_phone(browser, systems):
    """The table by category has a column for each system."""
    many = {f"{LONG}{n}": results()[LONG] for n in range(systems)}
    data = data_card(IDS).model_copy(update={"categories": dict.fromkeys(IDS, "sport")})
    params = ReportParams(against=f"{LONG}0", by_category=True, columns=["parameters"])
    write_report(Path("reports"), many, params, data, REFERENCES, Videos({}, {}))
    page = browser.open(Path("reports/index.html"))
    for media, width in (("screen", 360), ("print", 700)):  # A4 with margins of 12 mm
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(media=media)
        edges = page.eval_on_selector_all(
            "td, th, article, .chart",
            "all => all.map(e => e.getBoundingClientRect().left + e.scrollWidth)",
        )
        assert 0 < max(edges) <= width + 1
        assert page.is_visible("#choices") == (media == "screen")


def test_the_controls_are_pinned_only_on_a_large_screen(page):
    pinned = """[...document.querySelectorAll("body *")]
      .filter(e => /sticky|fixed/.test(getComputedStyle(e).position)).map(e => e.id)"""
    assert page.evaluate(pinned) == []
    page.set_viewport_size({"width": 844, "height": 390})  # a phone on its side
    assert page.evaluate(pinned) == []
    page.set_viewport_size(DESKTOP)
    assert page.evaluate(pinned) == ["choices"]


def test_a_dark_screen_is_dark_and_paper_stays_white(page):
    def lightness(selector, name):
        return np.mean([int(part) for part in style(page, selector, name)[4:-1].split(",")])

    page.emulate_media(color_scheme="dark")
    assert lightness("body", "backgroundColor") < 50 > lightness("#search", "backgroundColor")
    assert lightness(".caption", "color") > 150 < lightness(".chart text", "fill")
    page.emulate_media(media="print")
    assert lightness("body", "backgroundColor") == 255 and lightness(".caption", "color") < 50


def report_of(ciders_by_system, ids=IDS, seeds=1, **params):
    """A system with fewer scores than there are clips has the first clips."""
    systems = {}
    for name, ciders in ciders_by_system.items():
        test = split(ids[: len(ciders)], {}, ciders)
        test = test.model_copy(update={"runs": test.runs * seeds})
        systems[name] = results()[LONG].model_copy(update={"test": test})
    data = data_card(ids).model_copy(update={"categories": dict.fromkeys(ids, "sport")})
    write_report(Path("reports"), systems, ReportParams(**params), data, REFERENCES, Videos({}, {}))
    return Path("reports/index.html")


def test_the_best_scores_are_marked_and_the_lead_is_tested_without_a_baseline(browser):
    ciders = {"low": [0.1] * 60, "best": [0.5] * 60, "next": [0.4] * 60}
    page = browser.open(report_of(ciders, by_category=True, columns=["epoch"]))
    marked = page.eval_on_selector_all(
        "strong",
        "all => all.map(e => [e.closest('tr').cells[0].innerText, e.parentNode.dataset.label])",
    )
    assert marked == [["best", "CIDEr-D"], ["sport", "best"]]  # the other metrics are all level
    assert page.inner_text(".lead").startswith(
        "best has the highest CIDEr-D, 50.0. It leads the next, next, by 10.0, "
        "which is beyond chance (p ≤ 0.001)."
    )
    assert "report.against" in page.inner_text("#scores")


def lead_of(ciders_by_system, files=()):
    data = data_card(IDS).model_copy(update={"files": dict(files)})
    systems = {
        name: results()["base"].model_copy(update={"test": split(IDS[: len(ciders)], {}, ciders)})
        for name, ciders in ciders_by_system.items()
    }
    summaries = summarise(systems, None, data)
    return lead(summaries, data, None)


@pytest.mark.parametrize(
    ("ciders", "said"),
    [
        (
            {"a": [0.9, 0.12] * 30, "b": [0.5] * 60},
            "leads the next, b, by 1.0, which could be chance",
        ),
        ({"a": [0.5] * 60, "b": [0.1] * 60, "c": [0.5] * 60}, "a and c share the highest CIDEr-D"),
        ({"a": [0.5] * 19, "b": [0.1] * 19}, "by 40.0. With fewer than 20 test clips, no test"),
        (
            {"a": [0.5] * 30, "b": [0.6] * 30 + [0.1] * 30},
            "On the 30 clips that both have, it trails the next, b, by 10.0, which is beyond",
        ),
    ],
)
def test_the_lead_claims_no_more_than_the_clips_show(ciders, said):
    assert said in lead_of(ciders)


def test_the_lead_draws_the_spans_of_one_file_together_and_needs_two_rows():
    ciders = {"a": [0.5] * 60, "b": [0.1] * 60}
    assert "fewer than 20 test files" in lead_of(ciders, dict.fromkeys(IDS, "one.mp4"))
    assert lead_of({"a": [0.5] * 60}) == ""


def test_with_several_seeds_no_column_is_cut_off_at_any_width(browser):
    ciders = {"ma_lstm_child_sum": [3.5] * 60, "mam_rnn": [2.4] * 60}
    page = browser.open(
        report_of(ciders, seeds=2, against="mam_rnn", columns=["parameters", "epoch"])
    )
    for width in (770, 800, 844, 900, 1024, 1280):
        page.set_viewport_size({"width": width, "height": 600})
        page.wait_for_function(NOTHING_IS_CUT_OFF)
    assert page.locator("thead").first.is_visible()  # with room again, it is a table again
    assert page.locator("[data-label=CIDEr-D]").first.inner_text() == "350.0 ± 0.0"


def test_on_a_phone_each_chart_has_its_key_in_view(page):
    for chart in page.locator(".chart").all():
        chart.evaluate("chart => chart.scrollIntoView()")
        expect(chart.get_by_role("button", name=LONG)).to_be_in_viewport(ratio=0.99)
    chart.get_by_role("button").click()
    expect(page.locator("#legend button")).to_have_attribute("aria-pressed", "true")


def test_a_clip_pauses_out_of_view_and_escape_closes_it(page):
    card(page, "mp4").locator(".play").click()
    page.wait_for_function("document.querySelector('video').currentTime > 0")
    page.locator("video").focus()
    page.evaluate("scrollTo(0, 0)")
    page.wait_for_function("document.querySelector('video').paused")
    page.keyboard.press("Escape")
    assert page.locator("video").count() == 0 and page.inner_text(":focus") == "▶ Play"


@pytest.mark.parametrize("x", [32, 120])
def test_escape_closes_a_clip_after_its_own_controls_were_used(page, x):
    card(page, "mp4").locator(".play").click()
    page.wait_for_function("document.querySelector('video').currentTime > 0")
    height = page.locator("video").bounding_box()["height"]
    page.click("video", position={"x": x, "y": height - (48 if x == 32 else 22)})  # Pause, the bar
    page.keyboard.press("Escape")
    expect(page.locator("video")).to_have_count(0)


def test_the_baselines_figures_stand_under_the_others_at_any_width(page):
    for width in (360, 600, 768, 800, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(NOTHING_IS_CUT_OFF)
        for title in ("p", "Shuffled", "Words"):
            baseline, other = page.locator(f"[data-label={title}]").all()
            assert baseline.bounding_box()["x"] == other.bounding_box()["x"]


def test_an_address_with_a_filter_opens_at_the_clips(page, file):
    page.fill("#search", "guitar")
    for address in (page.evaluate("location.href"), f"{file.as_uri()}?search=guitar"):
        page.goto("about:blank")
        page.goto(address)
        expect(page.locator("article").first).to_be_in_viewport()
        assert sorted(listed(page)) == ["v1", "v2"]


def test_print_says_how_many_references_it_leaves_out(page):
    references = card(page, "v3").locator(".references")
    assert references.inner_text().endswith("2 more")
    page.emulate_media(media="print")
    assert references.inner_text().endswith("2 more, not printed")
    references.locator("summary").click()
    assert "not printed" not in references.inner_text() and "Zebra" in references.inner_text()


def test_one_pass_in_firefox(firefox):
    ids = [*IDS, *(f"w{n}" for n in range(3000 - len(IDS)))]
    tab = firefox.open(report(some_videos(), ids))
    assert tab.texts(".lead")[0].startswith("base has the highest CIDEr-D")
    tab.click("#more")
    assert len(tab.texts("article")) == 48 and tab.texts(":focus h3") == ["w2915"]
    tab.click("#search")
    tab.type('"ギター", owl')
    tab.reload()
    assert tab.texts("article h3") == ["v4"] and tab.texts("mark") == ["owl", "ギター"]
    for id in ("avi-span", "mp4-span"):
        tab.evaluate("$('#search').select()")
        tab.type(id)
        tab.click(".play")
        tab.wait_for("$('video').currentTime > 0")
        assert tab.evaluate("$('video').duration") == pytest.approx(1, abs=0.2)
        assert nearest_colour(tab.colour_of("video")) == 2
        tab.type("\x1b")
        assert tab.texts(".play") == ["▶ Play"]
    tab.resize(820, 600)
    tab.wait_for(NOTHING_IS_CUT_OFF)
    assert b"with greedy search" in tab.download_after(".chart:last-child a").read_bytes()


def test_unsupported_words_are_shaded_and_clips_are_sorted_by_support(browser):
    references = {"dog": ["a dog runs on the grass"], "cat": ["a cat sits on a chair"]}
    said = {"dog": "🐕 a dog runs from a <b>helicopter</b>", "cat": "a cat sits on a chair"}
    model = Architecture(name="predictions", settings={})
    predictions = Predictions(model=model, captions={"seed-1": said})
    result = score_predictions(predictions, {}, references, further_metrics=["Support"])
    params, videos = ReportParams(metrics=["CIDEr", "Support"]), Videos({}, {})
    write_report(Path("reports"), {"one": result}, params, data_card(said), references, videos)
    page = browser.open(Path("reports/index.html").absolute())
    expect(page.locator("#gallery")).to_contain_text("Unsupported is not the same as false")
    for order, ids in (("unsupported", ["dog", "cat"]), ("supported", ["cat", "dog"])):
        page.select_option("#order", order)
        assert listed(page) == ids
    assert page.locator("article .caption").all_inner_texts() == [said["cat"], said["dog"]]
    shaded = page.locator("article .unsupported").all_inner_texts()
    assert "helicopter" in shaded and not {"dog", "cat", "chair"} & {*shaded}
    page.close()


@pytest.mark.parametrize(("reference", "is_marked"), [("dog", True), ("a dog", False)])
def test_a_row_of_captions_twice_as_long_as_the_references_says_so(reference, is_marked):
    summaries = summarise(results(), None, data_card(IDS), dict.fromkeys(IDS, (reference,)))
    assert ("twice as long" in " ".join(main_table(summaries, data_card(IDS)).notes)) == is_marked
