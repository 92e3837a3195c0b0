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

  // Fills in what this browser lacks. An answer that it already holds may be newer, and stays.
  static fromFile(text) {
    let file;
    try { file = JSON.parse(text); } catch { /* reported below */ }
    if (typeof file?.rater !== "string" || !file.answers) throw new Error("is not a file that this page saved");
    if (file.study !== study) throw new Error("belongs to another study");
    if (file.group !== group) throw new Error("belongs to this study's other page");
    const rater = new Rater(file.rater);
    for (const [item, question] of allQuestions) {
      const answer = file.answers[item]?.[question];
      if (isChoice(answer) && rater.answer(item, question) === null) rater.setAnswer(item, question, answer);
    }
    return rater;
  }

  answer(item, question) {
    const stored = storage.get(`${this.prefix}${item}/${question}`);
    return choices.find(({value}) => String(value) === stored)?.value ?? null;
  }

  setAnswer(item, question, answer) {
    storage.set(`${this.prefix}name`, this.name);
    storage.set(`${this.prefix}${item}/${question}`, answer);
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
    const answers = {};
    for (const [item, question] of allQuestions) {
      const answer = this.answer(item, question);
      if (answer !== null) (answers[item] ??= {})[question] = answer;
    }
    const text = JSON.stringify({study, group, rater: this.name, saved: new Date(), answers}, null, 1);
    const safeName = this.name.replace(/[^\p{L}\p{M}\p{N}]+/gu, "-");
    return new File([text], `${group}-${safeName}.json`, {type: "application/json"});
  }
}
