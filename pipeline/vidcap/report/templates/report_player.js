// Playing a clip from the folder beside the page. Without that folder, the stills remain.

let stopPlaying = () => {};  // one clip plays at a time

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
  const video = make("video", {controls: true, loop: true, playsInline: true});
  const problem = make("p", {className: "problem", role: "alert"},
    "This clip cannot be played from the folder “clips” beside this page, so there are only its stills. " +
    "Ask for that folder, or run “dvc repro --force --single-item report” where the videos are.");
  const label = (isOpen) => {
    button.setAttribute("aria-expanded", isOpen);
    button.lastChild.textContent = isOpen ? "✕ Close" : "▶ Play";
  };
  // A span is played from within its whole file or, if that is not there, from a copy of its own.
  const sources = [[`${clip.video}.mp4`, null]];
  if (clip.span) sources.unshift([`${clip.video}.whole.mp4#t=${clip.span[0]}`, clip.span]);
  let span;
  const tryNextSource = () => {
    if (!sources.length) return video.replaceWith(problem);
    [video.src, span] = sources.shift();
    video.play().catch(() => {});  // a missing file also raises the error event
  };
  // The timeupdate event comes too seldom to hide the next scene, but it also comes in a hidden tab.
  const keepWithinSpan = () => {
    if (!span || !video.readyState || video.seeking) return;
    if (video.currentTime < span[0] - 0.05 || video.currentTime >= span[1]) video.currentTime = span[0];
  };
  const onEachFrame = () => {
    keepWithinSpan();
    if (video.isConnected) requestAnimationFrame(onEachFrame);
  };
  video.ontimeupdate = keepWithinSpan;
  video.onerror = tryNextSource;
  stopPlaying = () => {
    video.onerror = null;  // a stopped clip must not go on to its next source
    video.pause();
    video.remove();
    problem.remove();
    label(false);
  };
  button.after(video);
  label(true);
  tryNextSource();
  onEachFrame();
  video.scrollIntoView({block: "nearest"});
}
