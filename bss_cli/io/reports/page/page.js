"use strict";

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
let current = null; // the view that the keys control

function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return minutes < 60 ? `${minutes}:${rest}` : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** Lanes over one stretch of time. One sounds at a time, and all share one position. */
class View {
  constructor(root) {
    this.root = root;
    this.start = Number(root.dataset.start);
    this.seconds = Number(root.dataset.seconds);
    this.lanes = all(".lane", root).filter((lane) => lane.querySelector("audio"));
    this.button = root.querySelector(".play");
    this.slider = root.querySelector("input");
    this.alert = root.querySelector(".problems");
    this.button.disabled = !this.lanes.length;
    this.drawAxis();
    if (!this.lanes.length) return;

    this.button.onclick = () => this.toggle();
    this.slider.oninput = () => this.seek(Number(this.slider.value));
    for (const lane of this.lanes) this.wire(lane);
    this.lanes.slice(0, 9).forEach((lane, k) => {
      lane.firstElementChild.appendChild(document.createElement("kbd")).textContent = k + 1;
    });
    for (const speaker of all(".speaker", root)) {
      const stem = this.lanes.find((lane) => lane.matches(".stem") && lane.querySelector("b").textContent === speaker.dataset.stem);
      if (stem) speaker.querySelector(".strip").onclick = (event) => this.hear(stem, this.timeOf(event));
    }
    this.select(this.lanes[0], 0);
  }

  wire(lane) {
    const [button, strip, audio] = all("button, .strip, audio", lane);
    button.onclick = () => (audio === this.audio ? this.toggle() : this.hear(lane));
    strip.onclick = (event) => this.hear(lane, this.timeOf(event));
    audio.onplay = audio.onpause = audio.onended = audio.ontimeupdate = () => this.draw();
    audio.onplaying = audio.onseeked = () => this.checkSeek(audio);
    audio.onerror = () => this.explain(audio);
  }

  timeOf(click) {
    const box = click.currentTarget.getBoundingClientRect();
    return ((click.clientX - box.left) / box.width) * this.seconds;
  }

  /** Where this view starts in the sounding file. A linked track may start earlier or later than the stems. */
  get shift() {
    return Number(this.audio.dataset.shift ?? 0);
  }

  get position() {
    return this.audio ? this.audio.currentTime - this.shift : 0;
  }

  select(lane, position = this.position) {
    this.audio?.pause();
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
    if (this.position >= this.seconds - 0.01) this.seek(0);
    // A switch that comes before the sound has started aborts the start, which is no fault.
    audio.play().catch((error) => error.name === "AbortError" || this.explain(audio));
    for (const other of all("audio", this.root)) other.preload = "metadata";
  }

  toggle() {
    if (this.audio.paused) this.play();
    else this.audio.pause();
  }

  seek(position) {
    this.sought = Math.max(Math.min(Math.max(position, 0), this.seconds) + this.shift, 0);
    this.audio.currentTime = this.sought;
    this.draw();
  }

  /** From a server that does not answer range requests, the browser plays on from the start or from where it was. */
  checkSeek(audio) {
    if (audio !== this.audio || audio.seeking || audio.currentTime > Math.min(this.sought, audio.duration) - 0.5) return;
    this.warn(
      `Cannot jump to ${clock(this.start + this.sought - this.shift)}: this server does not let the browser seek. ` +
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
    if (this.position > this.seconds) this.audio.pause(); // a linked file may go on past the part that was separated
    const decimals = this.start + this.seconds < 600 ? 1 : 0;
    this.root.style.setProperty("--at", `${(100 * this.position) / this.seconds}%`);
    this.slider.value = this.position;
    this.root.querySelector("output").value =
      `${clock(this.start + this.position, decimals)} / ${clock(this.start + this.seconds, decimals)}`;
    const label = this.audio.paused ? "Play" : "Pause";
    if (this.button.textContent !== label) this.button.textContent = label;
    cancelAnimationFrame(this.frame);
    if (!this.audio.paused) this.frame = requestAnimationFrame(() => this.draw());
  }

  drawAxis() {
    const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
    const step = steps.find((each) => this.seconds / each <= 7) ?? 3600 * Math.ceil(this.seconds / 25200);
    for (let k = Math.ceil(this.start / step); k * step < this.start + 0.92 * this.seconds; k++) {
      const tick = this.root.querySelector(".axis").appendChild(document.createElement("span"));
      tick.textContent = clock(k * step, step < 1 ? 1 : 0);
      tick.style.left = `${(100 * (k * step - this.start)) / this.seconds}%`;
    }
  }
}

function startPlayer() {
  const views = all(".view").map((root) => new View(root));
  const tabs = all(".tabs button");
  current = views[0];
  tabs.forEach((tab, chosen) => {
    tab.onclick = () => {
      current.audio?.pause();
      current = views[chosen];
      views.forEach((view, k) => (view.root.hidden = k !== chosen));
      tabs.forEach((each) => each.setAttribute("aria-pressed", each === tab));
    };
  });
}

/** Items wait in templates, and only the one in the address is built, so a thousand cost little. */
function showItem() {
  const items = all("template");
  const asked = items.find((each) => each.dataset.anchor === location.hash);
  const template = asked ?? items.find((each) => each.content.querySelector("audio")) ?? items[0];
  current?.audio?.pause();
  document.getElementById("detail").replaceChildren(document.importNode(template.content, true));
  for (const link of all("#items a")) link.closest("tr").classList.toggle("shown", link.hash === template.dataset.anchor);
  startPlayer();
}

function followAddress() {
  if (!all("template").some((each) => each.dataset.anchor === location.hash)) return;
  showItem();
  document.getElementById("detail").scrollIntoView();
}

/** The table's sort and filter last as long as the tab does. A browser may refuse storage to a page. */
function remembered(change = {}) {
  try {
    const state = { ...JSON.parse(sessionStorage.getItem(location.pathname)), ...change };
    sessionStorage.setItem(location.pathname, JSON.stringify(state));
    return state;
  } catch {
    return {};
  }
}

function startTable(table) {
  const rows = all("tbody tr", table);
  const names = new Intl.Collator(undefined, { numeric: true });
  const heads = all("th", table);
  const filter = document.getElementById("filter");

  function sort(column, sign) {
    const text = (row) => row.cells[column].firstChild?.textContent ?? "";
    const value = (row) => (text(row) === "-" ? -1e9 : Number(text(row))); // no score is the worst
    const numeric = column > 0 && !rows.some((row) => Number.isNaN(value(row)));
    rows.sort((a, b) => sign * (numeric ? value(a) - value(b) : names.compare(text(a), text(b))));
    table.tBodies[0].append(...rows);
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    document.getElementById("order").textContent = `by ${heads[column].textContent}`;
    remembered({ by: heads[column].textContent, sign });
  }

  heads.forEach((head, column) => {
    head.onclick = () => sort(column, head.getAttribute("aria-sort") === "ascending" ? -1 : 1);
  });
  filter.oninput = () => {
    for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(filter.value.toLowerCase());
    remembered({ filter: filter.value });
  };
  table.tBodies[0].onclick = (event) => {
    const link = event.target.closest("tr").querySelector("a");
    if (link.href === location.href) followAddress();
    else if (event.target !== link) link.click();
  };

  const state = remembered();
  const column = heads.findIndex((head) => head.textContent === state.by);
  if (column >= 0) sort(column, state.sign);
  filter.value = state.filter ?? "";
  filter.oninput();
}

// A button that kept the focus after a click would take the next Space for itself.
document.onclick = (event) => event.detail && event.target.closest("th, .tabs") && document.activeElement.blur();

document.onkeydown = (event) => {
  if (!current?.audio || event.target.id === "filter" || event.ctrlKey || event.metaKey || event.altKey) return;
  const skip = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (event.key === " " && !event.target.closest("th, .tabs")) current.toggle();
  else if (skip) current.seek(current.position + skip * Math.min(5, current.seconds / 10));
  else if (current.lanes[event.key - 1]) current.hear(current.lanes[event.key - 1]);
  else return;
  event.preventDefault();
};

all("#items").forEach(startTable);
if (document.getElementById("detail")) {
  showItem();
  followAddress();
  window.onhashchange = followAddress;
} else {
  startPlayer();
}

// An index says in its links how many folders up it lies.
const depth = location.hash.match(/^#up=(\d{1,2})$/)?.[1];
if (depth) Object.assign(document.getElementById("up"), { href: `${"../".repeat(depth)}index.html`, hidden: false });
