"""The rating pages in a real browser, from local files, as raters use them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.study import STOP_TIMERS, answers_in, make_study, tally
from support.videos import write_video
from vidcap.study.files import HUMAN

ODD_NAME = '<b id="injected">Zoë</b>/..'
PHONE, SIDEWAYS, DESKTOP = (375, 667), (667, 375), (1280, 720)
BLOCK_STORAGE = "Object.defineProperty(window, 'localStorage', {get() { throw new Error() }})"
CHECK_THE_FILE = (
    "Check first that you have the file rate-Dan.json: this page cannot tell whether it was "
    "downloaded. Without it, your answers are lost."
)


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
    profile = browser._browser.new_context(offline=True, has_touch=True)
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
            wait_for_clip(page)
        return page

    yield open_tab
    profile.close()
    assert not problems


def sign_in(page, name):
    page.get_by_label("Your name or code").fill(name)
    page.keyboard.press("Enter")


def wait_for_clip(page):
    page.wait_for_selector("#loading", state="hidden")


def type_keys(page, keys):
    for line in keys.splitlines(keepends=True):
        wait_for_clip(page)
        page.keyboard.type(line)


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


def test_a_rater_is_instructed_sees_progress_and_is_told_what_was_saved(open_tab, study):
    page = open_tab()
    expect(page.locator("#welcome")).to_contain_text("3 clips")
    expect(page.locator("#welcome")).to_contain_text("Would it help a blind person")
    expect(page.locator(".warning:visible")).to_have_count(0)
    sign_in(page, "Dan")
    wait_for_clip(page)
    press(page, "Help")
    expect(page.get_by_role("dialog")).to_contain_text("from 1 (worst) to 5 (best)")
    type_keys(page, "5")  # it answers nothing behind the instructions
    press(page, "Close")
    for clip in range(3):
        expect(page.locator("#bar")).to_contain_text(f"Clip {clip + 1} of 3")
        expect(page.locator("#bar")).to_contain_text(f"{9 * clip} of 27 answered")
        type_keys(page, "543" * 3 + "\n")
    expect(page.get_by_text("Every question is answered")).to_be_visible()
    path = save(page, "Save my answers")
    expect(page.get_by_role("status")).to_contain_text("rate-Dan.json holds 27 of 27 answers")
    assert tally(study, [path]).rows[0] == ["first_system", "5.00", "4.00", "3.00", "-"]


def test_guesses_reach_the_right_author(open_tab, study):
    page = open_tab("Dan", "guess")
    for _ in range(9):
        is_human = page.inner_text(".caption") == "a pattern slides"
        type_keys(page, "p\n" if is_human else "m\n")
    table = tally(study, [save(page, "Save my answers")])
    assert [row[-1] for row in table.rows] == ["0.00", "0.00", "1.00"]


def test_saving_names_the_open_questions_and_leads_to_them(open_tab):
    page = open_tab("Dan")
    downloads = []
    page.on("download", lambda download: downloads.append(download))
    type_keys(page, "4" * 8)
    press(page, "Next")
    type_keys(page, "4" * 9 + "\n" + "4" * 7)
    press(page, "Save")
    expect(page.get_by_role("heading", name="3 questions are still open")).to_be_visible()
    expect(page.locator("#open button")).to_have_text(["Clip 1: 1 open", "Clip 3: 2 open"])
    press(page, "Go to the first open question")
    expect(page.locator(":focus")).to_have_attribute("name", "1-3-helpfulness")
    expect(page.locator("fieldset.open")).to_be_in_viewport(ratio=0.99)
    type_keys(page, "2\n")
    expect(page.locator(":focus")).to_have_attribute("name", "3-3-relevance")
    type_keys(page, "22\n")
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
    type_keys(page, "1" * 8 + "\n")
    press(page, "Back")
    type_keys(page, "234")
    assert answers_in(save_partial(page)) == {"1-1": [2, 3, 4], "1-2": [1] * 3, "1-3": [1] * 3}


@pytest.mark.parametrize("is_asleep", [False, True])
def test_two_tabs_lose_nothing(open_tab, is_asleep):
    """A tab that the browser has put to sleep hears nothing of the other's answers."""
    deaf = "addEventListener('storage', (event) => event.stopImmediatePropagation())"
    older = open_tab("Dan", script=deaf if is_asleep else "")
    newer = open_tab("dan")
    type_keys(newer, "55")
    older.wait_for_function("rater.count() === 2")
    expect(older.locator(":checked")).to_have_count(0 if is_asleep else 2)
    older.check("[name='1-1-helpfulness'][value='1']")
    expect(newer.locator(":checked")).to_have_count(3)
    for tab in (older, newer):
        assert answers_in(save_partial(tab)) == {"1-1": [5, 5, 1]}


def test_the_confirmation_goes_when_another_tab_answers_more(open_tab):
    one, other = open_tab("Dan"), open_tab("Dan")
    type_keys(one, "5")
    save_partial(one)
    expect(one.get_by_role("status")).to_be_visible()
    other.check("[name='1-2-relevance'][value='1']")
    expect(one.get_by_role("status")).to_be_hidden()


def test_each_rater_starts_clean_and_resumes_their_own(open_tab):
    page = open_tab("Dan")
    type_keys(page, "5" * 9 + "\n4")
    page.reload()
    sign_in(page, "Eve")
    expect(page.locator("#answered")).to_have_text("0 of 27 answered")
    type_keys(page, "1")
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
        type_keys(page, "5")
    press(page, "Save")
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Remove my answers")
    expect(page.locator("#returning button")).to_have_text(["Continue as Dana (1 of 27)"])


def test_a_name_stays_text(open_tab):
    page = open_tab(ODD_NAME)
    type_keys(page, "5")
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
    type_keys(page, "5")
    expect(page.locator("#answered")).to_have_text("0 of 27 answered")
    shutil.copytree(study / "pages/clips", "clips")
    Path("clips/2.mp4").write_text("cut short")
    press(page, "Try again")
    type_keys(page, "5")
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
    type_keys(page, "54")
    with page.expect_event("dialog") as leaving:
        page.close(run_before_unload=True)
    assert leaving.value.type == "beforeunload"
    leaving.value.dismiss()
    path = save_partial(page)
    page = open_tab(script=BLOCK_STORAGE)
    page.set_input_files("#file", path)
    expect(page.locator("#answered")).to_have_text("2 of 27 answered")
    type_keys(page, "3")
    assert answers_in(save_partial(page)) == {"1-1": [5, 4, 3]}


def test_storage_that_fills_up_loses_nothing(open_tab):
    page = open_tab("Dan")
    type_keys(page, "5")
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new Error() } }")
    type_keys(page, "4")
    expect(page.get_by_role("alert")).to_contain_text("not keeping your answers")
    assert answers_in(save_partial(page)) == {"1-1": [5, 4]}


def test_a_file_never_replaces_newer_answers_and_a_wrong_one_is_refused(open_tab):
    page = open_tab("Dan")
    type_keys(page, "5")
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


def removal_warning(page):
    page.click("#save")
    messages = []
    page.once("dialog", lambda dialog: (messages.append(dialog.message), dialog.dismiss()))
    press(page, "Remove my answers")
    return messages[0].partition("? ")[2]


def test_removal_knows_what_is_saved_after_a_reload_and_in_another_tab(open_tab):
    unsaved, saved = "You have not saved them.", CHECK_THE_FILE
    page = open_tab("Dan")
    type_keys(page, "5" * 9)
    page.reload()
    press(page, "Continue as Dan")
    assert removal_warning(page) == unsaved
    path = save(page, "Save anyway")
    page.reload()
    press(page, "Continue as Dan")
    assert removal_warning(page) == saved
    other = open_tab()
    press(other, "Continue as Dan")
    press(other, "Back")
    type_keys(other, "4")  # a correction, which leaves the count as it was
    page.wait_for_function("rater.answer('1-1', 'coherence') === 4")
    page.reload()
    page.set_input_files("#file", path)  # an older file does not make it saved
    assert removal_warning(page) == unsaved
    fresh = open_tab(script=BLOCK_STORAGE)
    fresh.set_input_files("#file", path)
    assert removal_warning(fresh) == saved


def test_after_a_refused_download_the_page_claims_no_file(browser, study):
    with browser._browser.new_context(offline=True, accept_downloads=False) as profile:
        page = profile.new_page()
        page.goto((study / "pages/rate.html").as_uri())
        sign_in(page, "Dan")
        type_keys(page, "5")
        press(page, "Save")
        with page.expect_download() as download:
            press(page, "Save anyway")
        assert download.value.failure()
        expect(page.get_by_role("status")).to_contain_text("check your downloads")
        page.reload()
        press(page, "Continue as Dan")
        assert removal_warning(page) == CHECK_THE_FILE


@pytest.mark.parametrize("group", ["rate", "guess"])
def test_space_pauses_and_arrows_scroll_and_neither_answers(open_tab, group):
    page = open_tab("Dan", group)
    page.wait_for_function("video.currentTime > 0")
    for is_paused in (True, False):
        page.keyboard.press("Space")
        assert page.evaluate("video.paused") == is_paused
    page.get_by_role("radio", name="5" if group == "rate" else "A machine").first.click()
    for key in ("ArrowRight", "ArrowLeft", "ArrowUp", "Control+Space", "Shift+ArrowDown"):
        page.keyboard.press(key)
    assert page.evaluate("$('#items').scrollTop > 0") == (group == "rate")
    assert list(answers_in(save_partial(page)).values()) == [[5 if group == "rate" else 0]]


def test_after_a_click_the_keys_go_on_with_the_next_question(open_tab):
    page = open_tab("Dan")
    for first, keys in (("5", "34"), ("5", "12"), ("2", "45")):  # new, as it was, and changed
        page.click(f"[name='1-1-coherence'][value='{first}']")
        type_keys(page, keys)
        checked = page.eval_on_selector_all(":checked", "all => all.map(e => e.value).join('')")
        assert checked == first + keys
    page.dblclick("[name='1-2-helpfulness'][value='1']")
    assert answers_in(save_partial(page)) == {"1-1": [2, 4, 5], "1-2": [1]}


def test_the_keys_still_work_after_a_click_on_help_or_on_the_clips_controls(open_tab):
    page = open_tab("Dan", size=DESKTOP)
    page.wait_for_function("video.currentTime > 0")
    press(page, "Help")
    page.keyboard.press("Escape")
    page.keyboard.press("Space")
    assert page.evaluate("video.paused && !$('dialog').open")
    height = page.locator("video").bounding_box()["height"]
    page.click("video", position={"x": 24, "y": height - 48})  # Chromium's own Play button
    page.wait_for_function("!video.paused && document.activeElement !== video")
    type_keys(page, "53")
    assert answers_in(save_partial(page)) == {"1-1": [5, 3]}


def test_the_newest_answer_wins_between_two_computers(open_tab, study):
    here = open_tab("Dan")
    type_keys(here, "111")
    first = save_partial(here).rename("first.json")
    # It shares no storage with `here`, and its clock is years behind.
    there = open_tab(script=f"{BLOCK_STORAGE}; Date.now = () => 1e12")
    there.set_input_files("#file", first)
    there.check("[name='1-1-coherence'][value='5']")
    there.check("[name='1-1-relevance'][value='4']")
    second = save_partial(there).rename("second.json")
    press(here, "Back to the clips")
    here.check("[name='1-1-helpfulness'][value='3']")
    last = save_partial(here).rename("last.json")
    here.reload()
    here.set_input_files("#file", second)
    expect(here.get_by_role("status")).to_contain_text("2 from the file, 1 from this browser")
    merged = save_partial(here)
    assert answers_in(merged) == {"1-1": [5, 4, 3]}
    assert tally(study, [first, second, last]).rows == tally(study, [merged]).rows


@pytest.mark.parametrize(("saved", "counted"), [(None, 5), ("2999-01-01T00:00Z", 1)])
def test_answers_without_times_are_as_old_as_their_file(open_tab, study, saved, counted):
    """Pages that an earlier release made saved and stored them so."""
    page = open_tab("Dan")
    type_keys(page, "5")
    page.evaluate("localStorage.setItem(`vidcap/${study}/rate/dan/1-2/coherence`, '3')")
    file = {"study": page.evaluate("study"), "group": "rate", "rater": "Dan"}
    file["answers"] = {"1-1": {"coherence": 1, "relevance": 2}}
    Path("old.json").write_text(json.dumps(file | ({"saved": saved} if saved else {})))
    before = save_partial(page).rename("before.json")
    page.reload()
    page.set_input_files("#file", "old.json")
    merged = save_partial(page)
    assert answers_in(merged) == {"1-1": [counted, 2], "1-2": [3]}
    assert tally(study, [before, Path("old.json")]).rows == tally(study, [merged]).rows


def press_twice(page, name, by):
    """The second comes once whatever the first brought is ready for it."""
    button = page.get_by_role("button", name=name)
    button.scroll_into_view_if_needed()
    box = button.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.evaluate(STOP_TIMERS)
    page.mouse.move(x, y)
    for number in (1, 2):
        if by == "mouse":
            page.mouse.down(click_count=number)
            page.mouse.up(click_count=number)
        else:
            page.touchscreen.tap(x + 3 * number, y)
        wait_for_clip(page)
    return [x, y]


@pytest.mark.parametrize(
    ("button", "by"), [("Start", "mouse"), ("Clip 2: 9 open", "finger"), ("Close", "finger")]
)
def test_a_double_click_does_not_fall_through_to_a_rating(open_tab, button, by):
    page = open_tab("Dan")
    type_keys(page, "5")
    if button.startswith("Clip"):
        press(page, "Next")
    rating = page.locator("fieldset").nth(1).get_by_label("3").bounding_box()
    if button == "Start":
        page.reload()
        page.fill("#rater", "Eve")
    else:
        press(page, "Help" if button == "Close" else "Save")
    # On some screen, the button lies just where a rating will be.
    place = "position: fixed; left: {x}px; top: {y}px; width: {width}px".format(**rating)
    page.get_by_role("button", name=button).evaluate("(e, css) => e.style.cssText = css", place)
    point = press_twice(page, button, by)
    assert page.evaluate("([x, y]) => document.elementsFromPoint(x, y).some(e => e.name)", point)
    expect(page.locator("#answered")).to_have_text(f"{int(button != 'Start')} of 27 answered")


def test_a_double_tap_on_save_stops_at_the_warning(open_tab):
    page = open_tab("Dan")
    type_keys(page, "5")
    press_twice(page, "Save", "finger")
    expect(page.get_by_role("heading", name="26 questions are still open")).to_be_visible()
    expect(page.locator("#saved")).to_be_hidden()


def test_a_double_click_on_next_skips_no_clip(open_tab):
    page = open_tab("Dan")
    press_twice(page, "Next", "mouse")
    expect(page.locator("#place")).to_have_text("Clip 2 of 3")


def test_a_clip_that_is_loading_takes_no_answers(open_tab):
    page = open_tab("Dan")
    # As on a phone that saves data, the clip loads only once the rater plays it.
    page.evaluate("() => { Object.assign(video, {preload: 'none', play: async () => {}}) }")
    press(page, "Next")
    expect(page.get_by_text("The clip is loading")).to_be_visible()
    page.keyboard.type("5")
    page.get_by_role("radio").first.click(force=True)
    expect(page.locator("#answered")).to_have_text("0 of 27 answered")
    page.evaluate("HTMLMediaElement.prototype.play.call(video)")
    type_keys(page, "4")
    assert answers_in(save_partial(page)) == {"2-1": [4]}


def test_a_small_phone_shows_the_offer_to_continue_and_the_start_of_help(open_tab):
    page = open_tab("Dan", size=(320, 568))
    type_keys(page, "5")
    for _ in range(2):
        page.press("#help", "Enter")
        for part in ("dialog h1", "dialog button"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
        page.locator("dialog li").last.scroll_into_view_if_needed()
        page.keyboard.press("Escape")
    page.reload()
    expect(page.get_by_role("button", name="Continue as Dan")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize(
    ("group", "keys", "last"), [("guess", "mp", [1]), ("rate", "1" * 9 + "5", [1, 1, 5])]
)
def test_a_key_corrects_the_last_answer_on_a_screen(open_tab, group, keys, last):
    page = open_tab("Dan", group)
    type_keys(page, keys + "\n")
    expect(page.locator("#place")).to_contain_text(" 2 of ")
    assert [*answers_in(save_partial(page)).values()][-1] == last


def test_the_browsers_back_stays_in_the_study_and_signs_nobody_in(open_tab):
    page = open_tab("Dan")
    type_keys(page, "5" * 9 + "\n")
    press(page, "Save")
    for place in ("Clip 2 of 3", "Clip 1 of 3"):
        page.go_back()
        expect(page.locator("#place")).to_have_text(place)
    expect(page.locator(":checked")).to_have_count(9)
    for move in (page.go_back, page.go_forward):
        move()
        expect(page.get_by_role("button", name="Continue as Dan (9 of 27)")).to_be_visible()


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
