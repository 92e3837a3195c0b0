// One long video at a time: a lane for its true events and for each experiment's, on one clock.
{
  const timelines = JSON.parse($("#timeline-data").textContent);
  const choice = $("#long-video"), player = $("#events-player");
  const playhead = make("div", {id: "playhead", hidden: true});
  const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
  let duration = 1, stopAt = Infinity;

  const share = (seconds) => `${100 * seconds / duration}%`;

  const press = (chosen) => {
    for (const bar of document.querySelectorAll(".lane button")) bar.setAttribute("aria-pressed", bar === chosen);
  };

  const eventBar = ([start, end, caption], place) => {
    const bar = make("button", {title: `${clock(start)} to ${clock(end)}: ${caption}`}, `${place + 1} ${caption}`);
    Object.assign(bar.style, {left: share(start), width: share(end - start)});
    bar.onclick = () => {
      press(bar);
      if (player.hidden) return;
      [player.currentTime, stopAt] = [start, end];
      player.play().catch(() => {});  // a missing file also raises the error event
    };
    return bar;
  };

  // True events may overlap, so each goes into the first row that has room.
  const lanesOf = (events) => {
    const rows = [];
    events.forEach((event, place) => {
      let row = rows.find(({end}) => end <= event[0] + 0.01);
      if (!row) rows.push(row = {lane: make("div", {className: "lane"})});
      row.end = event[1];
      row.lane.append(eventBar(event, place));
    });
    return rows.map(({lane}) => lane);
  };

  const listOf = ([name, events]) => make("div", {}, make("b", {}, name), make("ol", {}, ...events.map(
    ([start, end, caption]) => make("li", {}, make("span", {className: "faint"}, `${clock(start)}–${clock(end)} `), caption))));

  choice.onchange = () => {
    const {video, lanes} = timelines[choice.selectedIndex];
    duration = Math.max(...lanes.flatMap(([, events]) => events.map(([, end]) => end)));
    $("#timeline").replaceChildren(
      ...lanes.flatMap(([name, events]) => [make("div", {className: "faint"}, name), ...lanesOf(events)]),
      make("div", {className: "axis faint"}, ...[0, duration / 2, duration].map((time) => make("span", {}, clock(time)))),
      playhead);
    $("#event-lists").replaceChildren(...lanes.map(listOf));
    playhead.hidden = $("#events-problem").hidden = true;
    player.hidden = !canPlay;
    stopAt = Infinity;
    if (canPlay) player.src = video;
  };
  player.onerror = () => [player.hidden, $("#events-problem").hidden] = [true, false];
  player.ontimeupdate = () => {
    playhead.hidden = false;
    playhead.style.left = share(player.currentTime);
    if (player.currentTime < stopAt) return;
    player.pause();
    stopAt = Infinity;
  };
  new IntersectionObserver(([{isIntersecting}]) => isIntersecting || player.pause()).observe($("#events"));
  choice.append(...timelines.map(({id}) => make("option", {}, id)));
  choice.onchange();
}
