// The page's three views: welcome, rating and finish.

const video = $("video");
let rater = null;
let position = 0;  // in `screens`
let isFillingGaps = false;  // then Next passes over the screens that are fully answered

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const outOfAll = (count) => `${count} of ${allQuestions.length}`;
const fieldsets = () => [...document.querySelectorAll("#items fieldset")];
const isOpen = (fieldset) => !fieldset.querySelector(":checked");
const firstOpenScreen = (from = 0) => screens.findIndex((screen, at) => at >= from && rater.openOn(screen));

function showView(name) {
  for (const view of document.querySelectorAll("main")) view.hidden = view.id !== name;
  $("#bar").hidden = name === "welcome";
  $("#merged").hidden = true;
  $("dialog").close();
  if (name !== "rating") video.pause();
}

// Draws whatever depends on the answers, which another tab may have changed too.
function refresh() {
  if (!rater) return listReturningRaters();
  const count = rater.count();
  $("#answered").textContent = `${outOfAll(count)} answered`;
  Object.assign($("progress"), {max: allQuestions.length, value: count});
  for (const fieldset of fieldsets()) {
    const answer = rater.answer(fieldset.item, fieldset.question);
    for (const input of fieldset.elements) input.checked = Number(input.value) === answer;
    fieldset.classList.toggle("open", isFillingGaps && answer === null);
  }
  // A phone shows one caption at a time, so a rater must be told that there are more.
  const remaining = fieldsets().filter(isOpen).length;
  Object.assign($("#remaining"), {textContent: `${remaining} open`, hidden: !remaining || group === "guess"});
  $("#next").className = remaining ? "" : "primary";
  $("#next").textContent = nextScreen() < 0 ? "Finish" : isFillingGaps ? "Next open" : "Next";
  if (!$("#finish").hidden) drawFinish(count);
}

// Welcome. The page always asks who is there, since it may not be whoever was there last.

function showWelcome() {
  rater = null;
  $("#rater").value = "";
  tellProblem("");
  showView("welcome");
  refresh();
  $("#welcome").scrollTop = 0;
  $("#rater").focus({preventScroll: true});
}

function tellProblem(text) {
  Object.assign($("#sign-in-problem"), {textContent: text, hidden: !text});
  if (text) $("#sign-in-problem").scrollIntoView({block: "nearest"});
}

function listReturningRaters() {
  $("#returning").replaceChildren(...Rater.withAnswers().map((known) => make("button",
    {className: "primary", onclick: () => begin(known)},
    "Continue as ", make("bdi", {}, known.name), ` (${outOfAll(known.count())})`)));
}

function begin(someone) {
  rater = someone;
  isFillingGaps = false;
  $("#name").textContent = rater.name;
  position = 0;
  goTo(firstOpenScreen());
}

function continueFrom(file) {
  const owner = new Rater(file.rater), {inFile, inBrowser} = owner.merge(file);
  begin(owner);
  $("#merged").hidden = !inFile && !inBrowser;
  $("#merged").textContent = `The file and this browser differed in ${plural(inFile + inBrowser, "answer")}. `
    + `The newer ones count: ${inFile} from the file, ${inBrowser} from this browser.`;
}

$("#sign-in").onsubmit = (event) => {
  event.preventDefault();
  const newcomer = new Rater($("#rater").value);
  if (!newcomer.count()) return begin(newcomer);
  tellProblem(`This browser already has answers by “${newcomer.name}”. If they are yours, `
    + "choose “Continue” at the top. If not, choose another name.");
};
$("#load").onclick = () => $("#file").click();
$("#file").onchange = async ({target}) => {
  const [file] = target.files;
  try {
    continueFrom(parseAnswerFile(await file.text()));
  } catch (error) {
    tellProblem(`${file.name} ${error.message}. Choose a file whose name starts with “${group}-”.`);
  }
  target.value = "";  // or choosing the same file again would do nothing
};

// Rating

function nextScreen() {
  if (isFillingGaps) return firstOpenScreen(position + 1);
  return position + 1 < screens.length ? position + 1 : -1;
}

// A negative place stands for the end. Each place is an entry in the history, for the browser's Back.
function goTo(place) {
  if (history.state?.place !== place || history.state.rater !== rater.prefix) {
    try { history.pushState({place, rater: rater.prefix}, ""); } catch { /* a preview has no history */ }
  }
  if (place < 0) return showFinish();
  position = place;
  const [, items] = screens[position];
  $("#place").textContent = `${screenName} ${position + 1} of ${screens.length}`;
  $("#back").disabled = position === 0;
  $("#items").replaceChildren(...items.map(captionCard));
  showView("rating");
  refresh();
  $("#items").scrollTop = 0;
  playClip();
}

function captionCard([item, caption], index, items) {
  return make("section", {role: "group", ariaLabel: caption},
    make("p", {className: "caption"},
      make("span", {className: "faint", hidden: items.length < 2}, `${index + 1}/${items.length}`),
      make("span", {dir: "auto"}, caption || "(an empty caption)")),
    ...questions.map((question) => questionField(item, question)));
}

function questionField(item, {name, title, hint}) {
  const options = choices.map(({value, label, end}) => make("label", {},
    make("input", {type: "radio", name: `${item}-${name}`, value}),
    make("span", {}, label, make("small", {hidden: !end}, end ?? ""))));
  const onclick = ({target, currentTarget}) => {
    if (target.type !== "radio") return;
    const isRevising = rater.answer(item, name) !== null;
    rater.setAnswer(item, name, Number(target.value));
    refresh();
    // Nothing scrolls, or the second half of a double click would land on another question.
    focusQuestion(questionAfter(currentTarget, isRevising), {scrolls: false});
  };
  return make("fieldset", {item, question: name, onclick},
    make("legend", {}, make("b", {}, title), " ", make("span", {className: "faint"}, hint)),
    make("div", {className: "choices"}, ...options));
}

function focusQuestion(fieldset, {scrolls = true} = {}) {
  (fieldset.querySelector(":checked") ?? fieldset.elements[0]).focus({preventScroll: true});
  if (!scrolls) return;
  // A question makes no sense without its caption, so show both if both fit.
  fieldset.parentElement.scrollIntoView({block: "nearest"});
  fieldset.scrollIntoView({block: "nearest"});
}

function playClip() {
  setClipState("loading");
  video.src = screens[position][0];
  play();
}

function play() {
  video.play().catch(() => { /* the rater can press Play, and `onerror` reports a missing clip */ });
}

// Nobody can judge a caption without its clip, so the questions wait for it.
function setClipState(state) {
  video.hidden = state === "missing";
  $("#no-clips").hidden = $("#no-clip").hidden = state !== "missing";
  $("#loading").hidden = state !== "loading";
  $("#clip-name").textContent = video.getAttribute("src");
  for (const fieldset of fieldsets()) fieldset.disabled = state !== "ready";
  if ($("#rating").hidden) return;
  if (state === "ready") focusQuestion(fieldsets().find(isOpen) ?? fieldsets()[0]);
  else $(state === "missing" ? "#retry" : "#loading").focus();
}

video.onloadeddata = () => setClipState("ready");
video.onerror = () => setClipState("missing");
// Chromium's controls keep every key from the page once they are clicked.
video.onplay = video.onpause = video.onseeked = video.onvolumechange = () => {
  if (video.matches(":hover")) video.blur();
};
$("#retry").onclick = playClip;
$("#remaining").onclick = () => focusQuestion(fieldsets().find(isOpen));
$("#back").onclick = () => goTo(position - 1);
$("#next").onclick = () => goTo(nextScreen());
$("#help").onmousedown = (event) => event.preventDefault();  // the question keeps the focus, and Space pauses
$("#help").onclick = () => {
  $("dialog").showModal();
  $("dialog").scrollTop = 0;
};

// Someone who is changing their answers moves through all of them; otherwise on to an open one.
function questionAfter(fieldset, isRevising) {
  const later = fieldsets().slice(fieldsets().indexOf(fieldset) + 1);
  // The last question keeps the focus, so that another key corrects it.
  return later.find((next) => isRevising || isOpen(next)) ?? fieldsets().find(isOpen) ?? fieldset;
}

// To a browser, Space and the arrows choose a radio button. Here they pause and scroll instead.
function pauseOrScroll(event) {
  if ($("#rating").hidden || $("dialog").open || event.target.closest("button, video")) return;
  const lines = {ArrowUp: -1, ArrowDown: 1, ArrowLeft: 0, ArrowRight: 0}[event.key];
  const isArrow = lines !== undefined && !event.altKey && !event.metaKey;  // with those, it is Back or Forward
  if (event.key !== " " && !isArrow) return;
  event.preventDefault();
  if (event.type === "keyup") return;
  if (isArrow) $("#items").scrollBy(0, 40 * lines);
  else if (!event.repeat) video.paused ? play() : video.pause();
}
addEventListener("keydown", pauseOrScroll);
addEventListener("keyup", pauseOrScroll);

document.onkeydown = (event) => {
  if ($("#rating").hidden || $("dialog").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const choice = choices.findIndex((choice) => choice.key === key);
  // A held key would answer, or skip, one question after another.
  if (event.repeat && (choice >= 0 || key === "enter")) return event.preventDefault();
  const focused = event.target.closest("fieldset");
  // After a click on the clip no question has the focus, and the key is for the only or the first open one.
  const current = focused ?? fieldsets().find((fieldset, _, all) => all.length === 1 || isOpen(fieldset));
  if (key === "r") {
    video.currentTime = 0;
    play();
  } else if (choice >= 0 && current && !current.disabled) {
    current.elements[choice].click();
    focusQuestion(document.activeElement.closest("fieldset"));
  } else if (key === "enter" && focused && !fieldsets().some(isOpen)) {
    event.preventDefault();
    goTo(nextScreen());
  }
};

// Finish

function showFinish() {
  $("#place").textContent = "Save your answers";
  $("#saved").hidden = true;
  showView("finish");
  refresh();
  $("#finish").scrollTop = 0;
  $($("#incomplete").hidden ? "#download" : "#first-open").focus();
}

function drawFinish(count) {
  const open = allQuestions.length - count, isSaved = !$("#saved").hidden;
  $("#complete").hidden = open > 0 || isSaved;
  $("#incomplete").hidden = $("#first-open").hidden = !open;
  $("#open-count").textContent = `${plural(open, "question")} ${open === 1 ? "is" : "are"} still open`;
  Object.assign($("#download"), {
    textContent: isSaved ? "Save again" : open ? "Save anyway" : "Save my answers",
    className: open || isSaved ? "" : "primary",
    disabled: !count,
  });
  $("#open").replaceChildren(...screens.flatMap((screen, at) => !rater.openOn(screen) ? [] : make("button",
    {onclick: () => fillGaps(at)},
    `${screenName} ${at + 1}: `, make("span", {className: "faint"}, `${rater.openOn(screen)} open`))));
}

function fillGaps(place) {
  isFillingGaps = true;
  goTo(place);
}

function download() {
  const file = rater.toFile();
  make("a", {href: URL.createObjectURL(file), download: file.name}).click();
  rater.markSaved();
  $("#file-name").textContent = file.name;
  $("#saved-count").textContent = `${outOfAll(rater.count())} answers`;
  $("#saved").hidden = false;
  refresh();
  $("#saved").focus();
}

$("#save").onclick = () => {
  const wasWarned = !$("#finish").hidden, count = rater.count();
  goTo(-1);
  if (count === allQuestions.length || (count && wasWarned)) download();
};
$("#download").onclick = download;
$("#first-open").onclick = () => fillGaps(firstOpenScreen());
$("#return").onclick = () => {
  isFillingGaps = false;
  goTo(position);
};
$("#switch").onclick = showWelcome;
$("#clear").onclick = () => {
  const warning = !rater.isSaved() ? "You have not saved them."
    : `Check first that you have the file ${rater.fileName()}: this page cannot tell whether it was `
      + "downloaded. Without it, your answers are lost.";
  if (!confirm(`Remove the answers by “${rater.name}” from this browser? ${warning}`)) return;
  rater.forget();
  showWelcome();
};

addEventListener("storage", () => {
  // The saved file lacks what another tab has answered since.
  if (rater && !rater.isSaved()) $("#saved").hidden = true;
  refresh();
});
// Going back never signs anyone in, since another person may have sat down since.
addEventListener("popstate", ({state}) => {
  if (rater && state?.rater === rater.prefix) goTo(state.place); else showWelcome();
});
// It asks even after Save, since the browser may have refused that download.
addEventListener("beforeunload", (event) => {
  if (storage.refused.size && Rater.withAnswers().length) event.preventDefault();
});

// Try the storage and the first clip now, so that a rater hears of trouble before doing any work.
storage.set("trial", "");
storage.remove("trial");
video.src = screens[0][0];
history.scrollRestoration = "manual";  // a reload opens at the top, where a rater is offered to continue
showWelcome();
