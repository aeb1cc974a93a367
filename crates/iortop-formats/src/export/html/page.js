"use strict";
// Names come from traced programs: they reach the page only through textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const ROW_HEIGHT = 22;
const HINT = "Point at a frame for its figures; click it to zoom.";

function add(parent, tag, text = "", className = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  if (className) element.className = className;
  return element;
}

function scaled(value, step, units) {
  let unit = 0;
  for (; value >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return value.toFixed(unit > 0 && value < 99.95 ? 1 : 0) + units[unit];
}

function format(value, unit) {
  if (value === null) return "-";
  if (value === 0) return "0";
  if (value < 0) return "-" + format(-value, unit);
  if (unit === "nanos") return scaled(value, 1000, [" ns", " µs", " ms", " s"]);
  if (unit === "bytes") return scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
  return scaled(value, 1000, ["", "k", "M", "G", "T"]);
}

const percent = (part, whole) => (whole ? (100 * part) / whole : 0).toFixed(1) + "%";

const root = { label: "all", colour: "#cbd0d8", depth: 0, children: [] };
const frames = [];
{
  const above = [root];
  data.frames.forEach(([depth, label, colour, continues], index) => {
    const parent = above[depth];
    const frame = { index, label, colour, continues, parent, depth: depth + 1, children: [] };
    parent.children.push(frame);
    frames.push((above[depth + 1] = frame));
  });
}

let chosen = data.metric;
let zoomed = root;
const frameOf = new WeakMap();
const metric = () => data.metrics[chosen];
const weight = (frame) => (frame === root ? metric().root : metric().frames[frame.index]);

function drawFlame() {
  const flame = $("flame");
  const boxes = document.createDocumentFragment();
  const pixels = flame.clientWidth;
  let deepest = 0;
  const box = (className, depth, left, width) => {
    const element = add(boxes, "div", "", className);
    element.style.cssText = `top:${depth * ROW_HEIGHT}px;left:${100 * left}%;width:${100 * width}%`;
    deepest = Math.max(deepest, depth);
    return element;
  };
  const draw = (frame, className, left, width) => {
    const element = box(frame.match ? className + " match" : className, frame.depth, left, width);
    element.style.background = frame.colour;
    if (width * pixels > 24) element.textContent = frame.label;
    frameOf.set(element, frame);
  };
  while (zoomed !== root && !weight(zoomed)) zoomed = zoomed.parent;
  const whole = weight(zoomed);
  for (let frame = zoomed.parent; frame; frame = frame.parent) draw(frame, "frame above", 0, 1);
  const pending = whole ? [[zoomed, 0]] : [];
  while (pending.length) {
    let [frame, left] = pending.pop();
    draw(frame, "frame", left, weight(frame) / whole);
    // Frames too narrow to see share one hatched box, so that the widths still add up.
    let narrow = 0;
    let count = 0;
    let holdsMatch = false;
    for (const child of frame.children) {
      const width = weight(child) / whole;
      if (width * pixels < 2) {
        narrow += width;
        count += width > 0;
        holdsMatch ||= width > 0 && child.holdsMatch;
      } else {
        pending.push([child, left]);
        left += width;
      }
    }
    if (narrow * pixels < 2) continue;
    const rest = box(holdsMatch ? "frame narrow match" : "frame narrow", frame.depth + 1, left, narrow);
    if (narrow * pixels > 140) rest.textContent = `${count} narrow frames`;
  }
  if (!whole) add(boxes, "p", `There is nothing to draw: ${metric().label} is 0.`, "quiet");
  flame.replaceChildren(boxes);
  flame.style.height = (deepest + 1) * ROW_HEIGHT + "px";
  $("reset").disabled = zoomed === root;
}

// The whole path so far for a part of one; else the label.
function fullName(frame) {
  let name = frame.label;
  for (; frame.continues && frame.parent.continues; frame = frame.parent) name = frame.parent.label + name;
  return name;
}

// With no frame under the pointer, the one that is zoomed to is described.
function describe(frame = zoomed === root ? null : zoomed) {
  $("details").className = frame ? "" : "quiet";
  $("details").textContent = frame
    ? `${fullName(frame)}   ${format(weight(frame), metric().unit)}   ${percent(weight(frame), weight(root))} of ${metric().label}`
    : HINT;
}

// Text is found as it is, and also tried as a regular expression. A capital makes case matter.
function matcher(text) {
  const exact = text !== text.toLowerCase();
  let pattern = null;
  try {
    pattern = new RegExp(text, exact ? "" : "i");
  } catch {}
  return (name) => (exact ? name : name.toLowerCase()).includes(text) || pattern?.test(name);
}

function search() {
  const text = $("search").value;
  const matches = matcher(text);
  // A path is spread over frames, and matches from the frame that completes the text.
  const spansFrames = text.lastIndexOf("/") > 0;
  let sum = 0;
  for (const frame of frames) {
    frame.match = text !== "" && matches(spansFrames ? fullName(frame) : frame.label);
    frame.counted = frame.match || frame.parent.counted;
    if (frame.match && !frame.parent.counted) sum += weight(frame);
    frame.holdsMatch = frame.match;
  }
  for (const frame of [...frames].reverse()) frame.parent.holdsMatch ||= frame.holdsMatch;
  $("flame").classList.toggle("searching", text !== "");
  $("matched").textContent = text && `${percent(sum, weight(root))} matched`;
  drawFlame();
}

function drawTables() {
  const { label, unit, total } = metric();
  const others = data.beside.filter((index) => index !== chosen);
  $("tables").replaceChildren();
  for (const { title, rows } of data.tables) {
    const table = add(add($("tables"), "section", "", "card"), "table");
    const hasLatency = rows.some((row) => row.latency !== null);
    const head = add(table, "tr");
    const titles = [title, label, "share", ...others.map((index) => data.metrics[index].label)];
    for (const text of hasLatency ? [...titles, data.latency] : titles) add(head, "th", text);
    const top = rows.filter((row) => row.values[chosen] > 0).sort((a, b) => b.values[chosen] - a.values[chosen]);
    for (const row of top.slice(0, data.rows)) {
      const line = add(table, "tr");
      const share = percent(row.values[chosen], total);
      const cell = add(line, "td");
      add(cell, "bdi", row.name).dir = "ltr";
      cell.title = row.name;
      cell.style.setProperty("--share", share);
      add(line, "td", format(row.values[chosen], unit));
      add(line, "td", share, "quiet");
      for (const index of others) add(line, "td", format(row.values[index], data.metrics[index].unit));
      if (hasLatency) add(line, "td", format(row.latency, "nanos"));
    }
  }
}

function choose(index) {
  chosen = index;
  [...$("metrics").children].forEach((button, at) => button.setAttribute("aria-pressed", at === index));
  search();
  describe();
  drawTables();
}

function zoom(frame) {
  zoomed = frame;
  drawFlame();
  describe();
}

document.title = ["iortop", ...data.context].join(" · ");
$("context").textContent = [...data.context, ...data.failed].join(" · ");
$("by").textContent = data.by;
for (const note of data.notes) add($("notes"), "p", note, "note");
data.metrics.forEach(({ name, label, unit, total }, index) => {
  const button = add($("metrics"), "button", label);
  add(button, "b", format(total, unit));
  button.value = name;
  button.onclick = () => choose(index);
});
$("flame").onclick = ({ target }) => frameOf.has(target) && zoom(frameOf.get(target));
$("flame").onmouseover = ({ target }) => describe(frameOf.get(target));
$("flame").onmouseleave = () => describe();
$("reset").onclick = () => zoom(root);
$("search").oninput = search;
addEventListener("resize", drawFlame);
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== $("search")) {
    event.preventDefault();
    $("search").focus();
  } else if (event.key === "Escape" && $("search").value) {
    $("search").value = "";
    search();
  } else if (event.key === "Escape") {
    zoom(root);
  }
});
choose(chosen);
