// Each rater's answers: in the browser's storage, and in the file that they send back.

// Every answer has a key of its own, so one tab never writes over what another tab has stored.
const storage = {
  prefix: `vidcap/${study}/${group}/`,
  refused: new Map(),  // what the browser would not store lasts as long as the tab
  get(key) {
    if (this.refused.has(key)) return this.refused.get(key);
    try { return localStorage.getItem(this.prefix + key); } catch { return null; }
  },
  set(key, value) {
    try {
      localStorage.setItem(this.prefix + key, value);
      this.refused.delete(key);
    } catch {
      this.refused.set(key, String(value));
      $("#no-storage").hidden = false;
    }
  },
  remove(key) {
    this.refused.delete(key);
    try { localStorage.removeItem(this.prefix + key); } catch { /* then it was never stored */ }
  },
  keys() {
    let stored = [];
    try { stored = Object.keys(localStorage); } catch { /* `set` tells the rater */ }
    const ours = stored.filter((key) => key.startsWith(this.prefix));
    return [...new Set([...ours.map((key) => key.slice(this.prefix.length)), ...this.refused.keys()])];
  },
};

const questionsOn = ([, items]) => items.flatMap(([item]) => questions.map(({name}) => [item, name]));
const allQuestions = screens.flatMap(questionsOn);
const isChoice = (answer) => choices.some(({value}) => value === answer);

function parseAnswerFile(text) {
  let file;
  try { file = JSON.parse(text); } catch { /* reported below */ }
  if (typeof file?.rater !== "string" || !file.answers) throw new Error("is not a file that this page saved");
  if (file.study !== study) throw new Error("belongs to another study");
  if (file.group !== group) throw new Error("belongs to this study's other page");
  return file;
}

class Rater {
  constructor(name) {
    this.name = name.trim();
    // As in the tally, case and spacing do not make another person.
    const folded = this.name.normalize("NFKC").toUpperCase().toLowerCase().replace(/\s+/g, " ");
    this.prefix = `${encodeURIComponent(folded)}/`;
  }

  static withAnswers() {
    const names = storage.keys().filter((key) => key.endsWith("/name")).map((key) => storage.get(key));
    return names.sort().map((name) => new Rater(name)).filter((rater) => rater.count());
  }

  // The time is in milliseconds. It shares a key with its answer, so neither is stored alone.
  stored(item, question) {
    const [answer, time] = (storage.get(`${this.prefix}${item}/${question}`) ?? "").split(" ");
    return {answer: choices.find(({value}) => String(value) === answer)?.value ?? null, time: Number(time) || 0};
  }

  store(item, question, answer, time) {
    storage.set(`${this.prefix}name`, this.name);
    storage.set(`${this.prefix}${item}/${question}`, `${answer} ${time}`);
  }

  answer(item, question) {
    return this.stored(item, question).answer;
  }

  // A correction is newer than what it corrects, even if that came from a clock that runs ahead.
  setAnswer(item, question, answer) {
    this.store(item, question, answer, Math.max(Date.now(), this.stored(item, question).time + 1));
  }

  // Of two answers to a question, the newer counts. Returns how often they differed, by which one won.
  merge(file) {
    const newer = {inFile: 0, inBrowser: 0};
    for (const [item, question] of allQuestions) {
      const answer = file.answers[item]?.[question], held = this.stored(item, question);
      if (!isChoice(answer)) continue;
      const time = Date.parse(file.times?.[item]?.[question] ?? file.saved) || 0;
      const isNewer = held.answer === null || time > held.time;
      if (isNewer) this.store(item, question, answer, time);
      if (held.answer !== null && held.answer !== answer) newer[isNewer ? "inFile" : "inBrowser"]++;
    }
    const isInFile = ([item, question]) => this.answer(item, question) === (file.answers[item]?.[question] ?? null);
    if (allQuestions.every(isInFile)) this.markSaved();
    return newer;
  }

  // What was last put in a file is stored too, so that it outlasts a reload and other tabs see it.
  answersAsText() {
    return allQuestions.map((question) => this.answer(...question) ?? "-").join("");
  }

  markSaved() {
    storage.set(`${this.prefix}saved`, this.answersAsText());
  }

  isSaved() {
    return storage.get(`${this.prefix}saved`) === this.answersAsText();
  }

  openOn(screen) {
    return questionsOn(screen).filter((question) => this.answer(...question) === null).length;
  }

  count() {
    return allQuestions.filter((question) => this.answer(...question) !== null).length;
  }

  forget() {
    for (const key of storage.keys()) if (key.startsWith(this.prefix)) storage.remove(key);
  }

  toFile() {
    const answers = {}, times = {};
    for (const [item, question] of allQuestions) {
      const {answer, time} = this.stored(item, question);
      if (answer === null) continue;
      (answers[item] ??= {})[question] = answer;
      (times[item] ??= {})[question] = new Date(time);
    }
    const text = JSON.stringify({study, group, rater: this.name, saved: new Date(), answers, times}, null, 1);
    return new File([text], this.fileName(), {type: "application/json"});
  }

  fileName() {
    return `${group}-${this.name.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-")}.json`;
  }
}
