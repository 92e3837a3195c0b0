// Finding, sorting and showing the clips.

const PAGE_SIZE = 24;  // only this many are in the page at first, however many there are
const controls = [...$("#choices").elements];
let listed = [], patterns = [];

// The places in `clip.systems` of the chosen system, or of all.
function chosenRows(clip) {
  const system = $("#system").value;
  return [...clip.systems.keys()].filter((row) => !system || clip.systems[row][0] === system);
}

const meanOverRows = (clip, value) => {
  const rows = chosenRows(clip);
  return rows.reduce((sum, row) => sum + value(row), 0) / rows.length;
};
const cider = (clip) => meanOverRows(clip, (row) => clip.systems[row][2]);
const disagreement = (clip) => meanOverRows(clip, (row) => clip.disagreements[row]);
const support = (clip) => meanOverRows(clip, (row) => clip.systems[row][3]);

// `sign` is 1 for the lowest first, and -1 for the highest.
const byScore = (title, score, sign) => ({
  key: (clip) => sign * score(clip),
  label: (clip) => `${$("#system").value ? "" : "mean "}${title} ${score(clip).toFixed(0)}`,
  meaning: (system) => `By ${system ? `the ${title} of ${system}` : `the mean ${title} of all systems`}, ` +
    `${sign > 0 ? "lowest" : "highest"} first.`,
});
const ORDERS = {
  best: byScore("CIDEr-D", cider, -1),
  worst: byScore("CIDEr-D", cider, 1),
  supported: byScore("Support", support, -1),
  unsupported: byScore("Support", support, 1),
  disagreement: {
    key: (clip) => -disagreement(clip),
    label: (clip) => `${(100 * disagreement(clip)).toFixed(0)}% of words differ`,
    meaning: (system) => "By the share of words that differ between " +
      `${system ? `the caption of ${system} and the others` : "the systems' captions"}, largest first.`,
  },
  id: {...byScore("CIDEr-D", cider, 0), meaning: () => "By id."},
};
const compareIds = new Intl.Collator("en", {numeric: true}).compare;
clips.sort((a, b) => compareIds(a.id, b.id));  // which also settles ties in the other orders

// A pattern for each word, which may be part of a longer one, and for each "whole phrase".
// Punctuation around and between words is ignored, in the query and in the text.
function searchPatterns(query) {
  const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const wordsOf = (text) => text.split(/[\s,;，、；،]+/)
    .map((word) => escaped(word.replace(/^\p{P}+|\p{P}+$/gu, ""))).filter(Boolean);
  // Some scripts put no spaces between words, so any of their letters may end one.
  const unspaced = ["Han", "Hiragana", "Katakana", "Thai"].map((script) => `\\p{scx=${script}}`).join("");
  const notALetter = (look) => `(?${look}!(?![${unspaced}])[\\p{L}\\p{M}\\p{N}])`;
  const terms = query.normalize().replace(/[“”]/g, '"').matchAll(/"([^"]*[^"\s][^"]*)"|[^\s"]+/g);
  return [...terms].flatMap(([term, phrase]) => {
    const words = wordsOf(term);
    return phrase && words.length ? notALetter("<") + words.join("[\\p{P}\\p{Zs}]+") + notALetter("") : words;
  }).map((source) => new RegExp(source, "iu"));
}

const isSearched = (part) => ["", part].includes($("#within").value);

function isFound(clip) {
  if (!patterns.length) return true;
  const text = [
    isSearched("ids") ? [clip.id] : [],
    isSearched("captions") ? chosenRows(clip).map((row) => clip.systems[row][1]) : [],
    isSearched("references") ? clip.references : [],
  ].flat().join("\n").normalize();
  return patterns.every((pattern) => pattern.test(text));
}

// The text as nodes, with what the search found in it marked.
function marked(text, wasSearched) {
  if (!patterns.length || !wasSearched) return [text];
  const anyPattern = new RegExp(`(${patterns.map(({source}) => source).join("|")})`, "iu");
  return text.normalize().split(anyPattern).map((piece, at) => at % 2 ? make("mark", {}, piece) : piece);
}

// What a search found takes the place of the shading, since a phrase may cross a shaded word.
function shaded(caption, pieces, wasSearched) {
  const found = marked(caption, wasSearched);
  if (found.length > 1 || !pieces.length) return found;
  return pieces.map((piece, at) => at % 2 ? make("span", {className: "unsupported"}, piece) : piece);
}

// Two references are in view: those that best match the search, if there is one.
function references(clip) {
  const searched = isSearched("references");
  const matches = (text) => patterns.filter((pattern) => searched && pattern.test(text.normalize())).length;
  const items = [...clip.references].sort((a, b) => matches(b) - matches(a))
    .map((text) => make("li", {dir: "auto"}, ...marked(text, searched)));
  const others = items.splice(2);
  const summary = make("summary", {}, `${others.length} more`, make("span", {className: "not-printed"}, ", not printed"));
  return make("div", {className: "references faint"}, make("b", {}, "References"), make("ul", {}, ...items),
    others.length ? make("details", {}, summary, make("ul", {}, ...others)) : "");
}

function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${(tenths % 600 / 10).toFixed(1).padStart(4, "0")}`;
}

function filmstrip(clip) {
  if (canPlay && clip.video) return new Player(clip, {loop: true}).element;
  return clip.poster ? make("img", {className: "stills", src: clip.poster, alt: "Four stills of the clip"}) : "";
}

function card(clip) {
  const chosen = chosenRows(clip);
  const rows = clip.systems.map(([name, caption, cider, support, pieces], row) =>
    make("div", {className: name === $("#system").value ? "chosen" : ""},
      make("span", {className: "name faint"}, name),
      make("span", {className: "caption", dir: "auto"},
        ...shaded(caption, pieces, isSearched("captions") && chosen.includes(row))),
      make("span", {className: "score faint"}, [cider, support].filter((score) => score !== null)
        .map((score) => score.toFixed(0)).join(" · "))));
  const span = clip.span ? `${clip.span.map(clock).join(" to ")} of its file · ` : "";
  return make("article", {tabIndex: -1},
    make("header", {}, make("h3", {}, ...marked(clip.id, isSearched("ids"))),
      make("span", {className: "faint"}, span + ORDERS[$("#order").value].label(clip))),
    filmstrip(clip), make("div", {className: "captions"}, ...rows), references(clip));
}

function showUpTo(count) {
  $("#clips").append(...listed.slice($("#clips").children.length, count).map(card));
  $("#more").hidden = count >= listed.length;
  $("#shown").textContent = count < listed.length ? `The first ${count} of ${listed.length} are shown.` : "";
}

function arrange(count = PAGE_SIZE) {
  const order = ORDERS[$("#order").value];
  patterns = searchPatterns($("#search").value);
  listed = clips.filter((clip) => chosenRows(clip).length && isFound(clip))
    .map((clip) => [order.key(clip), clip]).sort((a, b) => a[0] - b[0]).map(([, clip]) => clip);
  $("#count").textContent = `${listed.length} of ${clips.length} clips.`;
  $("#order-meaning").textContent = listed.length
    ? order.meaning($("#system").value) : "None has all of those words: try fewer.";
  Player.closeAll();
  $("#clips").replaceChildren();
  showUpTo(count);
}

// The choices live in the address, so that Back, a reload and a bookmark all show the same list.
let shownQuery;

function saveChoices() {
  const query = new URLSearchParams(controls.filter(({value}) => value).map(({id, value}) => [id, value]));
  try {
    history.replaceState({count: $("#clips").children.length}, "", `?${query}#gallery`);
  } catch {}  // a mail program's preview has no address to change
  shownQuery = location.search;
}

function restoreChoices() {
  if (shownQuery === location.search) return;  // a jump within the page leaves the list as it is
  const query = new URLSearchParams(shownQuery = location.search);
  for (const control of controls) {
    control.value = query.get(control.id) ?? "";
    if (control.selectedIndex < 0) control.selectedIndex = 0;  // such as a system that is gone
  }
  arrange(Math.max(history.state?.count ?? 0, PAGE_SIZE));
}

$("#choices").onsubmit = (event) => event.preventDefault();
$("#choices").oninput = () => {
  arrange();
  saveChoices();
  // Under pinned controls, the new list would otherwise be met in its middle.
  if ($("#count").getBoundingClientRect().top < 0) $("#gallery").scrollIntoView();
};
$("#more").onclick = () => {
  const shown = $("#clips").children.length;
  showUpTo(shown + PAGE_SIZE);
  saveChoices();
  $("#clips").children[shown].focus();  // the button is now far below, or gone
};
addEventListener("popstate", restoreChoices);
addEventListener("pageshow", ({persisted}) => {
  if (!persisted) return;
  shownQuery = undefined;  // a page that comes back from memory may have had its controls reset
  restoreChoices();
});
restoreChoices();
// A link with choices is a link to the clips. After a reload or Back, the browser finds the place.
const linked = new URLSearchParams(location.search);
if (!history.state && !location.hash && controls.some(({id}) => linked.has(id))) $("#gallery").scrollIntoView();
