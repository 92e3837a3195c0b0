// One long video at a time: a lane for its true events and for each experiment's, on one clock.
{
  const timelines = JSON.parse($("#timeline-data").textContent);
  const choice = $("#long-video");
  const playhead = make("div", {id: "playhead", hidden: true});
  const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
  let duration = 1, player = null;

  const share = (seconds) => `${100 * seconds / duration}%`;

  // An event has two buttons: its bar, and its line in a list.
  const highlight = (event) => {
    for (const button of document.querySelectorAll(":is(.lane, #event-lists) button")) {
      button.setAttribute("aria-pressed", button.event === event);
    }
  };

  const eventButton = (event, ...children) => make("button", {event, onclick() {
    highlight(event);
    if (canPlay) Player.play([player], event.slice(0, 2));
  }}, ...children);

  const eventBar = (event, place) => {
    const [start, end, caption] = event;
    const bar = eventButton(event, make("b", {}, `${place + 1}`), make("span", {}, caption));
    bar.title = `${clock(start)} to ${clock(end)}: ${caption}`;
    Object.assign(bar.style, {left: share(start), width: share(end - start)});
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

  const eventLine = (event) => {
    const [start, end, caption] = event;
    return make("li", {}, eventButton(event, make("small", {}, `${clock(start)}–${clock(end)} `), caption));
  };

  const listOf = ([name, events]) => make("div", {}, make("b", {}, name), make("ol", {}, ...events.map(eventLine)));

  const movePlayhead = ({target}) => {
    playhead.hidden = !target.isConnected || target.currentTime > duration;
    playhead.style.left = share(target.currentTime);
  };

  choice.onchange = () => {
    const {video, lanes} = timelines[choice.selectedIndex];
    duration = Math.max(...lanes.flatMap(([, events]) => events.map(([, end]) => end)));
    $("#timeline").replaceChildren(
      ...lanes.flatMap(([name, events]) => [make("div", {className: "faint"}, name), ...lanesOf(events)]),
      make("div", {className: "axis faint"}, ...[0, duration / 2, duration].map((time) => make("span", {}, clock(time)))),
      playhead);
    $("#event-lists").replaceChildren(...lanes.map(listOf));
    playhead.hidden = true;
    Player.closeAll();
    player = new Player({video}, {ontimeupdate: movePlayhead});
    player.button.addEventListener("click", () => highlight(null));  // it plays from the start
    if (canPlay) $("#events-player").replaceChildren(player.element);
  };
  choice.append(...timelines.map(({id}) => make("option", {}, id)));
  choice.onchange();
}
