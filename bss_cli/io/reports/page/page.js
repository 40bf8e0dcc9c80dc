// A button that kept the focus after a click would take the next Space for itself.
const TAKES_SPACE = "th, .tabs, .tools, summary, .time, #transcript";
document.onclick = (event) => event.detail && event.target.closest(TAKES_SPACE) && document.activeElement.matches("button, summary") && document.activeElement.blur();

document.onkeydown = (event) => {
  if (event.target.type === "search" || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === " " && event.target.matches("button, summary") && event.target.closest(TAKES_SPACE)) return;
  if (current?.press(event.key.toLowerCase())) event.preventDefault();
};

const lines = JSON.parse(document.getElementById("lines")?.textContent || "[]");
const transcript = lines.length ? new Transcript(document.getElementById("transcript"), lines) : null;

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
