"""The rating pages in a real browser, from local files, as raters use them."""

import json
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from support.study import tally
from support.videos import write_video
from vidcap.report.study import write_study
from vidcap.report.study_files import HUMAN

ODD_NAME = '<b id="injected">Zoë</b>/..'
PHONE, SIDEWAYS, DESKTOP = (375, 667), (667, 375), (1280, 720)
BLOCK_STORAGE = "Object.defineProperty(window, 'localStorage', {get() { throw new Error() }})"


def make_study(folder, videos, count=3):
    """Three captions a clip, so `rate.html` asks nine questions about each."""
    ids = list(videos)

    def result(caption):
        run = SimpleNamespace(captions=[caption + " and on" * 2 * at for at in range(len(ids))])
        return SimpleNamespace(test=SimpleNamespace(ids=ids, runs=[run]))

    results = {"first_system": result("a dog runs"), "second_system": result("a cat sits")}
    write_study(folder, results, {id: ["A pattern slides."] for id in ids}, videos, count, 0, {})
    return folder


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    """They differ in shape, which must not move anything on the page."""
    folder = tmp_path_factory.mktemp("videos")
    shapes = {"square": (48, 48), "wide": (48, 160), "tall": (160, 48)}
    return {
        id: write_video(folder / f"{id}.mp4", side=height, width=width)
        for id, (height, width) in shapes.items()
    }


@pytest.fixture(scope="module")
def study(tmp_path_factory, videos):
    return make_study(tmp_path_factory.mktemp("made") / "study", videos)


@pytest.fixture
def open_tab(browser, study):
    """Its tabs share one offline profile, as a person's tabs do."""
    profile = browser._browser.new_context(offline=True)
    problems = []
    profile.on("weberror", lambda event: problems.append(event.error))
    profile.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r))

    def open_tab(rater=None, group="rate", size=PHONE, pages=study / "pages", script=""):
        page = profile.new_page()
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.add_init_script(script)
        page.goto((pages / f"{group}.html").absolute().as_uri())
        if rater:
            sign_in(page, rater)
        return page

    yield open_tab
    profile.close()
    assert not problems


def sign_in(page, name):
    page.get_by_label("Your name or code").fill(name)
    page.keyboard.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name).click()


def save(page, button):
    with page.expect_download() as download:
        press(page, button)
    download.value.save_as(path := Path(download.value.suggested_filename))
    return path


def save_partial(page):
    page.click("#save")
    return save(page, "Save anyway")


def answers_in(path):
    answers = json.loads(path.read_text())["answers"]
    return {item: list(by_question.values()) for item, by_question in answers.items()}


def test_a_rater_is_instructed_sees_progress_and_is_told_what_was_saved(open_tab, study):
    page = open_tab()
    expect(page.locator("#welcome")).to_contain_text("3 clips")
    expect(page.locator("#welcome")).to_contain_text("Would it help a blind person")
    expect(page.locator(".warning:visible")).to_have_count(0)
    sign_in(page, "Dan")
    press(page, "Help")
    expect(page.get_by_role("dialog")).to_contain_text("from 1 (worst) to 5 (best)")
    page.keyboard.type("5")  # it answers nothing behind the instructions
    press(page, "Close")
    for clip in range(3):
        expect(page.locator("#bar")).to_contain_text(f"Clip {clip + 1} of 3")
        expect(page.locator("#bar")).to_contain_text(f"{9 * clip} of 27 answered")
        page.keyboard.type("543" * 3 + "\n")
    expect(page.get_by_text("Every question is answered")).to_be_visible()
    path = save(page, "Save my answers")
    expect(page.get_by_role("status")).to_contain_text("rate-Dan.json holds 27 of 27 answers")
    assert tally(study, [path]).rows[0] == ["first_system", "5.00", "4.00", "3.00", "-"]


def test_guesses_reach_the_right_author(open_tab, study):
    page = open_tab("Dan", "guess")
    for _ in range(9):
        is_human = page.inner_text(".caption") == "a pattern slides"
        page.keyboard.type("p\n" if is_human else "m\n")
    table = tally(study, [save(page, "Save my answers")])
    assert [row[-1] for row in table.rows] == ["0.00", "0.00", "1.00"]


def test_saving_names_the_open_questions_and_leads_to_them(open_tab):
    page = open_tab("Dan")
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    page.keyboard.type("4" * 8)
    press(page, "Next")
    page.keyboard.type("4" * 9 + "\n" + "4" * 7)
    press(page, "Save")
    expect(page.get_by_role("heading", name="3 questions are still open")).to_be_visible()
    expect(page.locator("#open button")).to_have_text(["Clip 1: 1 open", "Clip 3: 2 open"])
    press(page, "Go to the first open question")
    expect(page.locator(":focus")).to_have_attribute("name", "1-3-helpfulness")
    expect(page.locator("fieldset.open")).to_be_in_viewport(ratio=0.99)
    page.keyboard.type("2\n")
    expect(page.locator(":focus")).to_have_attribute("name", "3-3-relevance")
    page.keyboard.type("22\n")
    assert not downloads
    assert answers_in(save(page, "Save my answers"))["3-3"] == [4, 2, 2]


def test_a_file_without_answers_cannot_be_saved(open_tab):
    page = open_tab("Dan")
    press(page, "Save")
    expect(page.get_by_role("button", name="Save anyway")).to_be_disabled()


def test_a_phone_leads_to_the_captions_below(open_tab):
    page = open_tab("Dan")
    for question in range(3):
        page.locator("fieldset").nth(question).get_by_label("5").check()
    press(page, "6 open")
    expect(page.locator(".caption").nth(1)).to_be_in_viewport()
    expect(page.locator(":focus")).to_have_attribute("name", "1-2-coherence")


def test_a_held_key_answers_once_and_answers_can_be_typed_over(open_tab):
    page = open_tab("Dan")
    for _ in range(3):
        page.keyboard.down("1")
    page.keyboard.up("1")
    expect(page.locator("#answered")).to_have_text("1 of 27 answered")
    page.keyboard.type("1" * 8 + "\n")
    press(page, "Back")
    page.keyboard.type("234")
    assert answers_in(save_partial(page)) == {"1-1": [2, 3, 4], "1-2": [1] * 3, "1-3": [1] * 3}


@pytest.mark.parametrize("is_asleep", [False, True])
def test_two_tabs_lose_nothing(open_tab, is_asleep):
    """A tab that the browser has put to sleep hears nothing of the other's answers."""
    deaf = "addEventListener('storage', (event) => event.stopImmediatePropagation())"
    older = open_tab("Dan", script=deaf if is_asleep else "")
    newer = open_tab("dan")
    newer.keyboard.type("55")
    older.wait_for_function("rater.count() === 2")
    expect(older.locator(":checked")).to_have_count(0 if is_asleep else 2)
    older.check("[name='1-1-helpfulness'][value='1']")
    expect(newer.locator(":checked")).to_have_count(3)
    for tab in (older, newer):
        assert answers_in(save_partial(tab)) == {"1-1": [5, 5, 1]}


def test_the_confirmation_goes_when_another_tab_answers_more(open_tab):
    one, other = open_tab("Dan"), open_tab("Dan")
    one.keyboard.type("5")
    save_partial(one)
    expect(one.get_by_role("status")).to_be_visible()
    other.check("[name='1-2-relevance'][value='1']")
    expect(one.get_by_role("status")).to_be_hidden()


def test_each_rater_starts_clean_and_resumes_their_own(open_tab):
    page = open_tab("Dan")
    page.keyboard.type("5" * 9 + "\n4")
    page.reload()
    sign_in(page, "Eve")
    expect(page.locator("#answered")).to_have_text("0 of 27 answered")
    page.keyboard.type("1")
    assert answers_in(save_partial(page)) == {"1-1": [1]}
    press(page, "Let another rater start")
    sign_in(page, " DAN ")  # perhaps another Dan, who must not be handed the first one's answers
    expect(page.get_by_role("alert")).to_contain_text("choose another name")
    press(page, "Continue as Dan (10 of 27)")
    expect(page.locator(":focus")).to_have_attribute("name", "2-1-relevance")
    assert answers_in(save_partial(page))["1-1"] == [5, 5, 5]
    expect(open_tab("Dan", "guess").locator("#answered")).to_have_text("0 of 9 answered")


def test_removing_ones_answers_leaves_the_others(open_tab):
    for name in ("Dana", "Dan"):
        page = open_tab(name)
        page.keyboard.type("5")
    press(page, "Save")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Remove my answers")
    expect(page.locator("#returning button")).to_have_text(["Continue as Dana (1 of 27)"])


def test_a_name_stays_text(open_tab):
    page = open_tab(ODD_NAME)
    page.keyboard.type("5")
    path = save_partial(page)
    assert path.name == "rate--b-id-injected-Zoë-b-.json"
    assert json.loads(path.read_text())["rater"] == ODD_NAME
    page.reload()
    expect(page.locator("#returning")).to_contain_text(ODD_NAME)
    assert page.locator("#injected").count() == 0


@pytest.mark.parametrize("group", ["rate", "guess"])
@pytest.mark.parametrize("size", [PHONE, SIDEWAYS, DESKTOP, (320, 568)])
def test_next_shows_the_clip_ready_for_the_keyboard_and_moves_nothing(open_tab, group, size):
    page = open_tab("Dan", group, size)
    layouts = []
    for _ in range(3):
        page.wait_for_function("document.querySelector('video').currentTime > 0")
        for part in ("video", ".caption", "fieldset:focus-within", "#next"):
            expect(page.locator(part).first).to_be_in_viewport(ratio=0.99)
        expect(page.get_by_role("radio").first).to_be_focused()
        for target in page.locator("button:visible, input:visible").all():
            box = target.bounding_box()
            assert min(box["width"], box["height"]) >= 44
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
        layouts.append([page.locator(part).bounding_box() for part in ("video", "#back", "#next")])
        page.get_by_role("radio").last.check()
        page.click("#next")
    assert layouts[0] == layouts[1] == layouts[2]


def test_a_page_without_its_clips_says_what_to_do(open_tab, study):
    shutil.copy(study / "pages/rate.html", ".")
    page = open_tab(pages=Path())
    expect(page.get_by_role("alert")).to_contain_text("unpack all of it")
    sign_in(page, "Dan")
    expect(page.get_by_role("alert")).to_contain_text("clips/1.mp4 does not play")
    page.keyboard.type("5")
    expect(page.locator("#answered")).to_have_text("0 of 27 answered")
    shutil.copytree(study / "pages/clips", "clips")
    Path("clips/2.mp4").write_text("cut short")
    press(page, "Try again")
    page.keyboard.type("5")
    expect(page.locator("#answered")).to_have_text("1 of 27 answered")
    press(page, "Next")
    expect(page.get_by_role("alert")).to_contain_text("clips/2.mp4 does not play")
    press(page, "Next")
    expect(page.locator("video")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_without_storage_a_rater_is_warned_and_continues_from_a_file(open_tab):
    page = open_tab(script=BLOCK_STORAGE)
    expect(page.get_by_role("alert")).to_contain_text("Save before you close the tab")
    sign_in(page, "Dan")
    page.keyboard.type("54")
    with page.expect_event("dialog") as leaving:
        page.close(run_before_unload=True)
    assert leaving.value.type == "beforeunload"
    leaving.value.dismiss()
    path = save_partial(page)
    page = open_tab(script=BLOCK_STORAGE)
    page.set_input_files("#file", path)
    expect(page.locator("#answered")).to_have_text("2 of 27 answered")
    page.keyboard.type("3")
    assert answers_in(save_partial(page)) == {"1-1": [5, 4, 3]}


def test_storage_that_fills_up_loses_nothing(open_tab):
    page = open_tab("Dan")
    page.keyboard.type("5")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error() } }")
    page.keyboard.type("4")
    expect(page.get_by_role("alert")).to_contain_text("not keeping your answers")
    assert answers_in(save_partial(page)) == {"1-1": [5, 4]}


def test_a_file_never_replaces_newer_answers_and_a_wrong_one_is_refused(open_tab):
    page = open_tab("Dan")
    page.keyboard.type("5")
    saved = json.loads(save_partial(page).read_text())
    page.reload()
    for text, message in [
        ("hello", "is not a file that this page saved"),
        (json.dumps(saved | {"study": "other"}), "belongs to another study"),
        (json.dumps(saved | {"group": "guess"}), "other page"),
    ]:
        Path("file.json").write_text(text)
        page.set_input_files("#file", "file.json")
        expect(page.get_by_role("alert")).to_contain_text(message)
    older = {"1-1": {"coherence": 1, "relevance": 2, "helpfulness": 9}}
    Path("file.json").write_text(json.dumps(saved | {"answers": older}))
    page.set_input_files("#file", "file.json")
    assert answers_in(save_partial(page)) == {"1-1": [5, 2]}


def test_the_pages_name_no_author(study):
    for group in ("rate", "guess"):
        text = (study / f"pages/{group}.html").read_text()
        assert not any(name in text for name in ("first_system", "second_system", HUMAN))


@pytest.mark.parametrize("folder", ["study", "deep/my [2nd] study", "."])
def test_git_ignores_the_key_wherever_the_study_is(videos, folder):
    def git(*arguments):
        return subprocess.run(["git", *arguments], check=True, capture_output=True, text=True)

    git("init")
    Path(".gitignore").write_text("!*.json\nnotes.txt")  # the user's own, without a last new line
    Path("notes.txt").touch()
    make_study(Path(folder), videos, count=1)
    git("add", ".")
    added = {Path(line).name for line in git("ls-files").stdout.splitlines()}
    assert Path(folder, "key.json").exists()
    assert added == {".gitignore", "rate.html", "guess.html", "1.mp4"}
