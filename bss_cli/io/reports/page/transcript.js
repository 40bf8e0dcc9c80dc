/** The lines of a transcript, each `[speaker, start, stop, text]`. A click on one plays its speaker there. */
class Transcript {
  constructor(root, lines) {
    this.list = root.querySelector("ol");
    this.lit = [];
    const stems = [...new Set(all(".lane.stem").map((lane) => lane.dataset.stem))];
    this.lines = lines.map(([speaker, start, stop, text], k) => {
      const row = this.list.appendChild(root.querySelector("template").content.firstElementChild.cloneNode(true));
      all("time, b, span", row).forEach((part, n) => (part.textContent = [clock(Math.floor(start)), speaker, text][n]));
      row.style.setProperty("--voice", stems.indexOf(speaker));
      row.classList.toggle("same", lines[k - 1]?.[0] === speaker);
      row.onclick = () => getSelection().isCollapsed && playAt(start, speaker); // selecting text plays nothing
      return { start, stop, row, words: `${speaker} ${text}`.toLowerCase() };
    });
    root.querySelector("input").oninput = (event) => this.filter(event.target.value.trim().toLowerCase());
    root.hidden = false;
  }

  filter(words) {
    for (const line of this.lines) line.row.hidden = !line.words.includes(words);
    this.list.classList.toggle("filtered", Boolean(words));
    this.follow(current.position, true);
  }

  inSight(row) {
    const top = row.offsetTop - this.list.scrollTop;
    return top >= 0 && top + row.offsetHeight <= this.list.clientHeight;
  }

  /** Lights the lines that are being spoken. The list scrolls along, unless the reader has scrolled away. */
  follow(time, jumped) {
    const lit = this.lines.filter((line) => line.start - 2 * LEAD_IN <= time && time < Math.max(line.stop - 2 * LEAD_IN, line.start));
    for (const line of this.lit) if (!lit.includes(line)) line.row.removeAttribute("aria-current");
    for (const line of lit) if (!this.lit.includes(line)) line.row.setAttribute("aria-current", true);
    this.lit = lit;
    const row = this.lines.findLast((line) => line.start - 2 * LEAD_IN <= time && !line.row.hidden)?.row;
    if (!row || (row === this.latest && !jumped)) return;
    const following = jumped || !this.latest || this.inSight(this.latest);
    if (following && !this.inSight(row)) this.list.scrollTop = row.offsetTop - this.list.clientHeight / 4;
    this.latest = row;
  }
}
