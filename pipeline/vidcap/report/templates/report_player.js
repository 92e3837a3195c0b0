// Playing a clip from the folder beside the page. Without that folder, the stills remain.

let stopPlaying = () => {};  // one clip plays at a time
addEventListener("keydown", ({key}) => { if (key === "Escape") stopPlaying(); }, {capture: true});

function filmstrip(clip) {
  const stills = clip.poster ? make("img", {src: clip.poster, alt: "Four stills of the clip"}) : "";
  if (!canPlay || !clip.video) return stills;
  const button = make("button", {className: "play"}, stills, make("span", {}, "▶ Play"));
  button.setAttribute("aria-expanded", false);
  button.onclick = () => {
    const wasPlaying = button.getAttribute("aria-expanded") === "true";
    stopPlaying();
    if (!wasPlaying) play(clip, button);
  };
  return button;
}

function play(clip, button) {
  const video = make("video", {src: clip.video, controls: true, loop: true, playsInline: true});
  const problem = make("p", {className: "problem", role: "alert"},
    "This clip cannot be played from the folder “clips” beside this page, so there are only its stills. " +
    "Ask for that folder, or run “dvc repro --force --single-item report” where the videos are.");
  const label = (isOpen) => {
    button.setAttribute("aria-expanded", isOpen);
    button.lastChild.textContent = isOpen ? "✕ Close" : "▶ Play";
  };
  video.onerror = () => video.replaceWith(problem);
  // It only pauses, since taking it away would move the page under the reader.
  const watcher = new IntersectionObserver((changes) => changes.at(-1).isIntersecting || video.pause());
  watcher.observe(video);
  stopPlaying = () => {
    stopPlaying = () => {};
    watcher.disconnect();
    if (document.activeElement === video) button.focus({preventScroll: true});
    video.pause();
    video.remove();
    problem.remove();
    label(false);
  };
  button.after(video);
  label(true);
  video.play().catch(() => {});  // a missing file also raises the error event
  video.scrollIntoView({block: "nearest"});
}
