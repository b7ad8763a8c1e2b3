"use strict";
const body = document.querySelector("tbody");
const WAV_HEADER = 44;
let player, stop = () => {};

// The row's WAV file holds the hit with its context, and its `first` and `stop` count samples.
function play(row, withContext) {
  stop();
  if (!row.dataset.audio) return;
  const bytes = Uint8Array.from(atob(row.dataset.audio.split(",")[1]), (c) => c.charCodeAt(0));
  const all = new Int16Array(bytes.buffer, WAV_HEADER);
  const [first, last] = withContext ? [0, all.length] : [+row.dataset.first, +row.dataset.stop];
  const sampleRate = new DataView(bytes.buffer).getUint32(24, true);
  const buffer = new AudioBuffer({ length: last - first, sampleRate });
  buffer.copyToChannel(Float32Array.from(all.subarray(first, last), (value) => value / 32768), 0);

  player ??= new AudioContext();
  const source = new AudioBufferSourceNode(player, { buffer });
  source.connect(player.destination);
  source.start();
  const left = [first, last].map((sample) => `${(100 * sample) / all.length}%`);
  const cursor = row.querySelector(".cursor");
  const motion = cursor.animate({ left, visibility: ["visible", "visible"] }, 1000 * buffer.duration);
  stop = () => { source.stop(); motion.cancel(); };
}

// Blank cells come last, whichever way the column is sorted.
function sort(heading) {
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const { compare } = new Intl.Collator(undefined, { numeric: true });
  const cells = Array.from(body.rows, (row) => row.cells[heading.cellIndex]);
  cells.sort((a, b) => {
    if (!a.textContent || !b.textContent) return !a.textContent - !b.textContent;
    if (a.dataset.number) return sign * (a.dataset.number - b.dataset.number);
    return sign * compare(a.textContent, b.textContent);
  });
  body.append(...cells.map((cell) => cell.parentNode));
  if (cells.length) choose(body.rows[0]);
}

// One row is in the order of Tab, so that Tab leads from the headings to it and then onwards.
function choose(row) {
  body.querySelector('tr[tabindex="0"]').tabIndex = -1;
  row.tabIndex = 0;
}

body.addEventListener("focusin", (event) => choose(event.target.closest("tr")));

document.addEventListener("click", ({ target }) => {
  if (target.matches("th button")) sort(target.parentNode);
  if (target.matches(".play")) {
    target.closest("tr").focus({ preventScroll: true });
    play(target.closest("tr"), target.matches(".wide"));
  }
});

document.addEventListener("keydown", (event) => {
  const row = body.querySelector('tr[tabindex="0"]');
  if (!row || event.ctrlKey || event.metaKey || event.altKey) return;
  const inRow = row.contains(event.target);
  const go = (other) => {
    other?.focus({ preventScroll: true });
    other?.scrollIntoView({ block: "nearest" });
  };
  const actions = {
    ArrowDown: () => go(inRow ? row.nextElementSibling : row),
    ArrowUp: () => go(inRow ? row.previousElementSibling : row),
    Home: () => go(body.firstElementChild),
    End: () => go(body.lastElementChild),
    Escape: stop,
    c: () => play(row, true),
    C: () => play(row, true),
  };
  if (!event.target.matches("button")) actions[" "] = actions.Enter = () => play(row, false);
  if (event.key in actions) {
    event.preventDefault();
    actions[event.key]();
  }
});
