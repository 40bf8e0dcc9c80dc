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
    this.select(this.lanes[0]);
  }

  wire(lane) {
    const [button, strip, audio] = all("button, .strip, audio", lane);
    button.onclick = () => (audio === this.audio ? this.toggle() : this.hear(lane));
    strip.onclick = (event) => {
      const box = strip.getBoundingClientRect();
      this.hear(lane, ((event.clientX - box.left) / box.width) * this.seconds);
    };
    audio.onplay = audio.onpause = audio.onended = () => this.draw();
    audio.onerror = () => this.explain(audio);
  }

  get position() {
    return this.audio?.currentTime ?? 0;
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
    this.audio.currentTime = Math.min(Math.max(position, 0), this.seconds);
    this.draw();
  }

  explain(audio) {
    if (audio !== this.audio) return;
    const address = audio.getAttribute("src");
    audio.pause();
    this.alert.hidden = false;
    this.alert.textContent = address.startsWith("data:")
      ? "This browser cannot play this audio."
      : `Cannot play ${address}. This audio is linked, not embedded: it must stay where it was relative to ` +
        "this page, in a format that the browser plays.";
  }

  draw() {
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
  const asked = items.find((each) => `#${each.id}` === location.hash);
  const template = asked ?? items.find((each) => each.content.querySelector("audio")) ?? items[0];
  current?.audio?.pause();
  document.getElementById("detail").replaceChildren(document.importNode(template.content, true));
  for (const link of all("#items a")) link.closest("tr").classList.toggle("shown", link.hash === `#${template.id}`);
  startPlayer();
}

function startTable(table) {
  const rows = all("tbody tr", table);
  const names = new Intl.Collator(undefined, { numeric: true });
  all("th", table).forEach((head, column) => {
    head.onclick = () => {
      const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      const text = (row) => row.cells[column].firstChild?.textContent ?? "";
      const value = (row) => (text(row) === "-" ? -1e9 : Number(text(row))); // no score is the worst
      const numeric = column > 0 && !rows.some((row) => Number.isNaN(value(row)));
      rows.sort((a, b) => sign * (numeric ? value(a) - value(b) : names.compare(text(a), text(b))));
      table.tBodies[0].append(...rows);
      for (const each of all("th", table)) each.removeAttribute("aria-sort");
      head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      document.getElementById("order").textContent = `by ${head.textContent}`;
    };
  });
  table.tBodies[0].onclick = (event) => event.target.closest("a") || event.target.closest("tr").querySelector("a").click();
  document.getElementById("filter").oninput = ({ target }) => {
    for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(target.value.toLowerCase());
  };
}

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
  window.onhashchange = () => {
    showItem();
    document.querySelector("#detail .transport, #detail h2").scrollIntoView({ block: "center", behavior: "smooth" });
  };
} else {
  startPlayer();
}
