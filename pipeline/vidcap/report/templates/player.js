// A button that plays a video from the folder beside the page. Nothing loads until it is asked for.

class Player {
  static open = new Set();

  static closeAll() {
    for (const player of Player.open) player.close();
  }

  // The players start together, and all others close. A span is [start, end], in seconds.
  static play(players, span) {
    for (const other of Player.open) if (!players.includes(other)) other.close();
    for (const player of players) player.#start(span);
  }

  constructor({video: address, poster}, options = {}) {
    const stills = poster ? make("img", {src: poster, alt: "Four stills of the clip"}) : "";
    this.button = make("button", {className: "play"}, stills, make("span", {}));
    this.button.onclick = () => this.video ? this.close() : Player.play([this]);
    this.element = make("div", {className: "player"}, this.button);
    Object.assign(this, {address, options});  // the options are the video's properties
    this.#label();
  }

  close() {
    if (this.element.contains(document.activeElement)) this.button.focus({preventScroll: true});
    this.video.pause();
    this.video.removeAttribute("src");
    this.video.load();  // which ends its download
    this.closing.abort();
    this.video = null;
    this.element.lastChild.remove();  // the video, or the message in its place
    Player.open.delete(this);
    this.#label();
  }

  #label() {
    this.button.setAttribute("aria-expanded", Boolean(this.video));
    this.button.lastChild.textContent = this.video ? "✕ Close" : "▶ Play";
  }

  async #start([start, end] = [0, Infinity]) {
    if (!this.video) this.#open();
    const {video} = this;
    this.element.lastChild.scrollIntoView({block: "nearest"});
    this.isInView = true;
    await this.loaded;
    if (video !== this.video) return;  // it was closed meanwhile
    [video.currentTime, this.end] = [start, end];
    if (this.isInView) video.play().catch(() => {});  // a missing file also raises the error event
  }

  #open() {
    const video = this.video = make("video", {controls: true, playsInline: true, ...this.options});
    const {signal} = this.closing = new AbortController();
    video.onerror = () => video.replaceWith(make("p", {className: "problem", role: "alert"},
      "This video cannot be played from the folder “clips” beside this page. " +
      `Ask for that folder, or run “${commandForClips}” where the videos are.`));
    // The event "timeupdate" comes only four times a second, so it would play into the next span.
    const stopper = setInterval(() => {
      if (video.seeking || !(video.currentTime >= this.end)) return;
      video.pause();
      this.end = Infinity;
    }, 20);
    signal.addEventListener("abort", () => clearInterval(stopper));
    video.onseeking = () => { if (video.currentTime >= this.end) this.end = Infinity; };
    // It only pauses, since taking it away would move the page under the reader.
    const watcher = new IntersectionObserver((changes) => {
      this.isInView = changes.at(-1).isIntersecting;
      if (!this.isInView) video.pause();
    });
    watcher.observe(video);
    signal.onabort = () => watcher.disconnect();
    // Once its own controls have the focus, Chromium tells a page of Escape in no other way.
    if (window.CloseWatcher) new CloseWatcher({signal}).onclose = Player.closeAll;
    this.loaded = seekableAddress(this.address, signal).then((address) => {
      if (!signal.aborted) video.src = address;
    });
    this.element.append(video);
    Player.open.add(this);
    this.#label();
  }
}

// A server without ranges, such as Python's, lets no video seek. Its file is played from memory.
async function seekableAddress(address, signal) {
  if (!location.protocol.startsWith("http")) return address;
  try {
    const response = await fetch(address, {headers: {Range: "bytes=0-0"}, cache: "no-store", signal});
    if (response.status !== 200) return address;
    const inMemory = URL.createObjectURL(await response.blob());
    signal.addEventListener("abort", () => URL.revokeObjectURL(inMemory));
    return inMemory;
  } catch {
    return address;  // the video then says what is wrong
  }
}

addEventListener("keydown", ({key}) => { if (key === "Escape") Player.closeAll(); }, {capture: true});
