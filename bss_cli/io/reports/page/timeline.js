const NARROWEST = 2; // seconds

function clock(seconds, decimals = 0) {
  const rounded = Number(seconds.toFixed(decimals));
  const minutes = Math.floor(rounded / 60);
  const rest = (rounded % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return minutes < 60 ? `${minutes}:${rest}` : `${Math.floor(minutes / 60)}:${String(minutes % 60).padStart(2, "0")}:${rest}`;
}

/** The part of a view that its strips show: `span` seconds from `from`. All times are on the page's clock. */
class Timeline {
  constructor(root, start, seconds) {
    Object.assign(this, { root, start, seconds });
    this.axis = root.querySelector(".axis");
    this.label = root.querySelector(".pointed");
    for (const strip of all(".strip", root)) {
      strip.onpointerdown = (event) => (this.grip = { x: event.clientX, time: this.timeOf(event), dragged: false });
      strip.onpointermove = (event) => this.point(event);
      strip.onpointerleave = () => (this.label.hidden = true);
      strip.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    }
    this.show(start, seconds);
  }

  /** How far along the strips an event is, from 0 to 1. */
  placeOf(event) {
    const box = this.axis.getBoundingClientRect();
    return clamp((event.clientX - box.left) / box.width, 0, 1);
  }

  timeOf(event) {
    return this.from + this.placeOf(event) * this.span;
  }

  shows(time) {
    return time >= this.from && time <= this.from + this.span;
  }

  get zoomed() {
    return this.span < this.seconds;
  }

  show(from, span = this.span) {
    this.span = span;
    this.from = clamp(from, this.start, this.start + this.seconds - span);
    this.root.style.setProperty("--from", this.from);
    this.root.style.setProperty("--span", span);
    for (const svg of all(".strip svg", this.root)) svg.setAttribute("viewBox", `${this.from} 0 ${span} 1`);
    for (const button of all(".out, .whole", this.root)) button.disabled = !this.zoomed;
    this.root.querySelector(".in").disabled = span <= NARROWEST;
    this.drawAxis();
  }

  /** Magnify, with `time` staying where it is, or coming to the middle if it was out of sight. */
  zoom(factor, time) {
    const span = Math.min(Math.max(this.span / factor, NARROWEST), this.seconds);
    this.show(time - span * (this.shows(time) ? (time - this.from) / this.span : 0.5), span);
  }

  reveal(time) {
    if (!this.shows(time)) this.show(time - 0.1 * this.span);
  }

  point(event) {
    if (event.buttons && this.grip && this.zoomed && (this.grip.dragged ||= Math.abs(event.clientX - this.grip.x) > 5)) {
      this.show(this.grip.time - this.placeOf(event) * this.span);
    }
    this.label.textContent = clock(this.timeOf(event), this.span < 600 ? 1 : 0);
    this.label.hidden = event.pointerType === "touch";
    this.label.style.left = `${Math.min(event.clientX + 10, innerWidth - 80)}px`;
    this.label.style.top = `${event.clientY - 28}px`;
  }

  /** A pinch on a touchpad arrives as Ctrl and the wheel. The plain wheel is left to scroll the page. */
  wheel(event) {
    const sideways = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) this.zoom(2 ** -clamp(event.deltaY / 60, -1, 1), this.timeOf(event));
    else if (this.zoomed && Math.abs(sideways) >= Math.abs(event.deltaY)) {
      this.show(this.from + (sideways / this.axis.clientWidth) * this.span);
    } else return;
    event.preventDefault();
  }

  drawAxis() {
    const steps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
    const step = steps.find((each) => this.span / each <= 6) ?? 3600 * Math.ceil(this.span / 21600);
    this.axis.replaceChildren();
    for (let k = Math.ceil(this.from / step); k * step < this.from + 0.9 * this.span; k++) {
      const tick = this.axis.appendChild(document.createElement("span"));
      tick.textContent = clock(k * step, step < 1 ? 1 : 0);
      tick.style.left = `${(100 * (k * step - this.from)) / this.span}%`;
    }
  }
}
