// A button changes what lies under the pointer, so the second half of a double click or tap would
// press something that the rater has not seen, such as a rating. For a moment, a cover takes it.
// Cancelling the event would not do, since Firefox gives it to a video's controls before the page.

const DOUBLE_CLICK_MILLISECONDS = 500;

addEventListener("click", ({target, detail, x, y}) => {
  const button = target.closest("button");
  if (!button || !detail) return;  // without `detail`, it came from a key
  // Back and Next stay where they are, and a rater may press one many times to go far.
  if (button.closest("main:not([hidden]) nav")) return;
  const cover = make("div", {className: "cover", onmousedown: (event) => event.preventDefault()});
  Object.assign(cover.style, {left: `${x}px`, top: `${y}px`});
  document.body.append(cover);
  setTimeout(() => cover.remove(), DOUBLE_CLICK_MILLISECONDS);
});

// On those two, only a plain double click counts as one, so that it skips no clip.
$("nav").addEventListener("click", (event) => {
  if (event.detail === 2) event.stopPropagation();
}, {capture: true});
