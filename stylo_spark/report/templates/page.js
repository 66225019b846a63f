// The data, and the small pieces from which every section is built.

const byId = (id) => document.getElementById(id);
const report = JSON.parse(byId("data").textContent);
const collator = new Intl.Collator(undefined, { numeric: true });

// Children that are strings become text nodes: no user's text is ever parsed as HTML.
function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child != null && child !== false));
  return node;
}

const quiet = (...children) => element("span", { className: "quiet" }, ...children);
const number = (value) => (value == null ? "" : value.toLocaleString("en"));
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const sentence = (text) => text[0].toUpperCase() + text.slice(1) + ".";

function percent(share) {
  if (share == null) return "";
  if (share > 0 && share < 0.005) return "under 1%";
  return share >= 0.995 && share < 1 ? "over 99%" : `${Math.round(100 * share)}%`;
}

// Rounded down, so that no chance seems to reach a threshold that it missed, and none is certain.
function chance(probability) {
  if (probability == null) return "";
  if (probability > 0.99) return "over 99%";
  return probability < 0.01 ? "under 1%" : `${Math.floor(100 * probability + 1e-9)}%`;
}

// Okabe and Ito's colours for colour-blind readers, with Tol's indigo for their yellow and black.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288"];
const SHAPES = ["circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "star", "x"];
const [INK, GREY, PALE, RULE] = ["#23272b", "#9a9da1", "#d5d3ce", "#e9e6df"];

// Authors keep one colour and shape throughout. Those in the answers choose first.
const places = new Map();
function placeOf(author) {
  if (!places.has(author)) places.set(author, places.size);
  return places.get(author);
}
report.answers.leading.forEach(([author]) => placeOf(author));
report.largest_authors.forEach(placeOf);
const colourOf = (author) => (author == null ? GREY : COLOURS[placeOf(author) % COLOURS.length]);
const shapeOf = (author) => SHAPES[placeOf(author) % SHAPES.length];

// A group of texts without an author stands where an author would, as its number.
const isGroup = (owner) => typeof owner === "number";
const nameOf = (owner) => (isGroup(owner) ? `Group ${owner}` : owner);

const markOf = (owner) => (owner == null ? { color: INK, symbol: "circle-open" } : { color: colourOf(owner), symbol: shapeOf(owner) + (isGroup(owner) ? "-open" : "") });
const marksOf = (owners) => ({ color: owners.map((owner) => markOf(owner).color), symbol: owners.map((owner) => markOf(owner).symbol) });

// How often each owner occurs, the commonest first.
function tally(owners) {
  const counts = new Map();
  for (const owner of owners) if (owner != null) counts.set(owner, (counts.get(owner) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

// The commonest owners who have a colour and shape to themselves. A key could not tell the rest apart.
function distinct(owners) {
  const byMark = new Map();
  for (const [owner] of tally(owners)) {
    const mark = JSON.stringify(markOf(owner));
    if (!byMark.has(mark)) byMark.set(mark, owner);
  }
  return new Set(byMark.values());
}

function authorName(author, colour = colourOf(author)) {
  const swatch = element("span", { className: "swatch", style: `background: ${colour}` });
  return element("span", {}, swatch, element("bdi", {}, author));
}

function meter(share, colour, label = chance(share)) {
  if (share == null) return "";
  const filled = element("span", { style: `width: ${100 * share}%; background: ${colour}` });
  return element("span", { className: "meter" }, element("span", {}, filled), label);
}

const searchable = (text) => text.normalize("NFD").replace(/\p{Diacritic}/gu, "").toLowerCase();

// The items whose text has the typed phrase in whole words, so that "Group 1" is not "Group 12".
// Failing that, those whose text has each word somewhere.
function matching(items, textOf, typed) {
  const words = searchable(typed).match(/\S+/g);
  if (!words) return [...items];
  const escaped = words.join(" ").replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const phrase = new RegExp(`(?<![\\p{L}\\p{N}])${escaped}(?![\\p{L}\\p{N}])`, "u");
  const loose = items.filter((item) => words.every((word) => textOf(item).includes(word)));
  const exact = loose.filter((item) => phrase.test(textOf(item)));
  return exact.length ? exact : loose;
}

// Options are [value, label]. With only one there is nothing to choose, and nothing is shown.
function chooser(parent, id, label, options, onChange) {
  const select = element("select", { id, onchange: () => onChange(select.value) });
  select.append(...options.map(([value, text]) => new Option(text, value)));
  byId(parent).append(element("label", { hidden: options.length < 2 }, label, select));
  return select;
}

function save(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

const saveButton = (label, onclick) => element("button", { type: "button", className: "save", onclick }, label);
