const ZOOM = 3; // per step
const LEAD_IN = 0.15; // seconds that are played before a turn or a line
let views = [];
let current = null; // the view that the keys control

/** Lanes over one stretch of time. One sounds at a time, and all share one position, which is on the page's clock. */
class View {
  constructor(root) {
    this.root = root;
    this.start = this.sought = Number(root.dataset.start);
    this.seconds = Number(root.dataset.seconds);
    this.timeline = new Timeline(root, this.start, this.seconds);
    this.lanes = all(".lane", root).filter((lane) => lane.querySelector("audio"));
    this.button = root.querySelector(".play");
    this.slider = root.querySelector("input");
    this.alert = root.querySelector(".problems");
    this.button.disabled = !this.lanes.length;
    this.turns = all(".speaker", root)
      .flatMap((row) => JSON.parse(row.dataset.starts).map((start) => ({ start, stem: row.dataset.stem })))
      .filter((turn) => this.covers(turn.start))
      .sort((a, b) => a.start - b.start);
    for (const button of all("[data-key]", root)) button.onclick = () => this.press(button.dataset.key);
    if (!this.lanes.length) return;

    this.button.onclick = () => this.toggle();
    this.slider.oninput = () => this.seek(Number(this.slider.value));
    for (const lane of this.lanes) this.wire(lane);
    this.lanes.slice(0, 9).forEach((lane, k) => {
      lane.firstElementChild.appendChild(document.createElement("kbd")).textContent = k + 1;
    });
    for (const row of all(".speaker, .marks", root)) this.playsOnClick(row, () => this.stem(row.dataset.stem));
    for (const mark of all(".mark", root)) {
      mark.onclick = (event) => {
        event.stopPropagation();
        if (!this.timeline.grip?.dragged) this.hear(this.lane, Number(mark.dataset.time) - 1);
      };
    }
    this.select(this.lanes[0], this.start);
  }

  wire(lane) {
    const [button, audio] = all("button, audio", lane);
    button.onclick = () => (audio === this.audio ? this.toggle() : this.hear(lane));
    this.playsOnClick(lane, () => lane);
    audio.onplay = audio.onpause = audio.onended = audio.ontimeupdate = () => this.draw();
    audio.onplaying = audio.onseeked = () => this.checkSeek(audio);
    audio.onerror = () => this.explain(audio);
  }

  playsOnClick(row, lane) {
    row.querySelector(".strip").onclick = (event) => {
      if (!this.timeline.grip?.dragged) this.hear(lane(), this.timeline.timeOf(event));
    };
  }

  /** The lane of a speaker, or else the one that is picked. */
  stem(name) {
    return this.lanes.find((lane) => name && lane.dataset.stem === name) ?? this.lane;
  }

  covers(time) {
    return time >= this.start && time < this.start + this.seconds;
  }

  get position() {
    return this.start + (this.audio?.currentTime ?? 0);
  }

  get playing() {
    return Boolean(this.audio) && !this.audio.paused;
  }

  select(lane, position = this.position) {
    this.audio?.pause();
    this.lane = lane;
    this.audio = lane.querySelector("audio");
    for (const each of this.lanes) each.firstElementChild.setAttribute("aria-pressed", each === lane);
    this.seek(position);
  }

  hear(lane, position = this.position) {
    this.select(lane, position);
    this.play();
  }

  play() {
    const audio = this.audio;
    this.alert.hidden = true;
    if (!this.covers(this.position + 0.01)) this.seek(this.start);
    // A switch that comes before the sound has started aborts the start, which is no fault.
    audio.play().catch((error) => error.name === "AbortError" || this.explain(audio));
    for (const other of all("audio", this.root)) other.preload = "metadata";
  }

  toggle() {
    if (this.playing) this.audio.pause();
    else this.play();
  }

  seek(position) {
    this.sought = clamp(position, this.start, this.start + this.seconds);
    this.audio.currentTime = this.sought - this.start;
    this.timeline.reveal(this.sought);
    this.draw();
    if (this === current) transcript?.follow(this.sought, true);
  }

  /** Just after a jump, steps count from that turn, so that none is missed or repeated where turns start together. */
  step(by) {
    const now = this.position + LEAD_IN;
    const fresh = this.turn && now > this.turn.start - 0.05 && now < this.turn.start + 1.5;
    const near = by > 0 ? this.turns.find((turn) => turn.start >= now - 2 * LEAD_IN) : this.turns.findLast((turn) => turn.start < now - 0.5);
    const turn = fresh ? this.turns[this.turns.indexOf(this.turn) + by] : near;
    if (!turn) return;
    this.turn = turn;
    this.hear(this.stem(turn.stem), turn.start - LEAD_IN);
  }

  /** Whether the key has a meaning. */
  press(key) {
    const factor = { "+": ZOOM, "=": ZOOM, "-": 1 / ZOOM, 0: 0 }[key];
    const skip = { arrowleft: -1, arrowright: 1 }[key];
    if (factor !== undefined) this.timeline.zoom(factor, this.position);
    else if (!this.audio) return false;
    else if (key === " ") this.toggle();
    else if (skip) this.seek(this.position + skip * Math.min(5, this.timeline.span / 10));
    else if (key === "n" || key === "p") this.step(key === "n" ? 1 : -1);
    else if (this.lanes[key - 1]) this.hear(this.lanes[key - 1]);
    else return false;
    return true;
  }

  /** From a server that does not answer range requests, the browser plays on from the start or from where it was. */
  checkSeek(audio) {
    if (audio !== this.audio || audio.seeking) return;
    if (audio.currentTime > Math.min(this.sought - this.start, audio.duration) - 0.5) return;
    this.warn(
      `Cannot jump to ${clock(this.sought)}: this server does not let the browser seek. ` +
        "Open the page as a file, or serve it from a server that answers range requests.",
    );
  }

  warn(text) {
    this.alert.hidden = false;
    this.alert.textContent = text;
  }

  explain(audio) {
    if (audio !== this.audio) return;
    const address = audio.getAttribute("src");
    audio.pause();
    this.warn(
      address.startsWith("data:")
        ? "This browser cannot play this audio."
        : `Cannot play ${address}. This audio is linked, not embedded: it must stay where it was relative to ` +
            "this page, in a format that the browser plays.",
    );
  }

  draw() {
    const [position, end] = [this.position, this.start + this.seconds];
    if (position > end) this.audio.pause(); // a linked file may go on past the part that was scored
    if (this.playing && this.timeline.shows(this.drawn) && !this.root.matches(":active")) this.timeline.reveal(position);
    this.drawn = position;
    this.root.style.setProperty("--at", position);
    this.slider.value = position;
    this.root.querySelector("output").value = [position, end].map((time) => clock(time, end < 600 ? 1 : 0)).join(" / ");
    const label = this.playing ? "Pause" : "Play";
    if (this.button.textContent !== label) this.button.textContent = label;
    if (this.playing) transcript?.follow(position, false);
    cancelAnimationFrame(this.frame);
    if (this.playing) this.frame = requestAnimationFrame(() => this.draw());
  }
}

/** The lane and the position go along. A visit to a view that does not cover the position leaves it as it was. */
function switchTo(view) {
  if (view === current) return;
  const [left, playing] = [current, current.playing];
  left.audio?.pause();
  current = view;
  views.forEach((each) => (each.root.hidden = each !== view));
  all(".tabs button").forEach((tab, k) => tab.setAttribute("aria-pressed", views[k] === view));
  if (!view.audio || !left.audio) return;
  const carried = view.covers(left.position) && left.position !== left.parked;
  const lane = view.lanes.find((each) => each.dataset.lane === left.lane.dataset.lane) ?? view.lane;
  view.select(lane, carried ? left.position : view.position);
  view.parked = carried ? null : view.position;
  if (playing) view.play();
}

/** Plays a speaker, or else the lane that is picked, in a view that has that time. */
function playAt(time, stem) {
  const view = [current, ...views].find((each) => each.audio && each.covers(time));
  if (!view) return;
  switchTo(view);
  view.hear(view.stem(stem), time - LEAD_IN);
}

function startPlayer() {
  views = all(".view").map((root) => new View(root));
  current = views[0];
  all(".tabs button").forEach((tab, k) => (tab.onclick = () => switchTo(views[k])));
  for (const link of all("button.time")) link.onclick = () => playAt(Number(link.dataset.time));
}
