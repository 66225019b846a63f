// The look that all figures share.

const FONT = { family: "Helvetica, Arial, sans-serif", size: 13, color: INK };

// Plotly reads tags and entities in every label, so users' text passes through here.
// Control characters would make a saved figure invalid XML.
const literal = (text) =>
  text.replace(/[\p{Cc}\ufffe\uffff]/gu, " ").replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

// Cuts a text to the width of `most` ordinary letters; hovering shows the whole.
// Names often differ only at the end, so it is the middle that goes.
function shorten(text, most = 32) {
  if (most === Infinity) return text;
  const letters = Array.from(text);
  let short = text;
  for (let kept = Math.min(most, letters.length); kept > 4; kept--) {
    const tail = Math.floor(0.4 * kept);
    if (kept < letters.length) short = `${letters.slice(0, kept - tail - 1).join("")}…${letters.slice(-tail).join("")}`;
    if (widthOf(short) <= 0.55 * FONT.size * most) break;
  }
  return short;
}

const label = (text, most) => literal(shorten(text, most));
const hover = (...lines) =>
  lines.filter(Boolean).flatMap((line) => shorten(line, 400).match(/.{1,70}(\s|$)|.{1,70}/gsu)).map(literal).join("<br>");

const ruler = document.createElement("canvas").getContext("2d");
function widthOf(text, size = FONT.size) {
  ruler.font = `${size}px ${FONT.family}`;
  return ruler.measureText(text).width;
}

const narrow = (width) => width < 520;
const lettersIn = (width, size = FONT.size) => Math.floor(width / (0.55 * size));

const axis = (title, more = {}) => ({
  title: { text: title, standoff: 10, font: FONT },
  automargin: true,
  fixedrange: true,
  zeroline: false,
  ticklabelstandoff: 4,
  gridcolor: RULE,
  ...more,
});
const percentAxis = (title, more = {}) => axis(title, { tickformat: ".0%", range: [0, 1.005], ...more });

// Rows are numbered, since Plotly would take names such as 1984 for numbers and merge equal labels.
const rowAxis = (names, letters, more = {}) =>
  axis("", {
    tickvals: names.map((_, i) => i),
    ticktext: names.map((name) => label(name, letters)),
    range: [names.length - 0.5, -0.5],
    showgrid: false,
    ticklabelstandoff: 8,
    ...more,
  });

const lettersBeside = (width, saving) => (saving ? Infinity : lettersIn(0.33 * width));

// A saved figure cannot be hovered over, so it grows until so many of its longest name fit side by side.
const roomFor = (names, abreast = 2) => Math.ceil(250 + 1.1 * abreast * Math.max(0, ...names.map((name) => widthOf(name))));

const LEGEND = { orientation: "h", x: 0, y: 1, yanchor: "bottom", traceorder: "normal", bgcolor: "rgba(0,0,0,0)" };

// A key above the figure, in as many columns as fit, with the height that it will take.
function keyFor(names, width, saving) {
  const size = narrow(width) ? 10 : 12;
  const letters = saving ? Infinity : narrow(width) ? 16 : names.length > 10 ? 24 : 40;
  const shown = names.map((name) => shorten(name, letters));
  // Plotly puts a mark of 40 pixels before each name.
  const columns = Math.max(1, Math.floor((width - 10) / (50 + Math.max(...shown.map((name) => widthOf(name, size))))));
  return {
    names: shown.map(literal),
    height: 16 + 19 * Math.ceil(names.length / columns),
    legend: { ...LEGEND, xref: "container", yref: "container", yanchor: "top", font: { size }, itemdoubleclick: false, itemsizing: "constant" },
  };
}

function whiskers(estimates, colour = INK) {
  return {
    type: "data",
    array: estimates.map(({ value, high }) => (high ?? value) - value),
    arrayminus: estimates.map(({ value, low }) => value - (low ?? value)),
    color: colour,
    thickness: 1,
    width: 3,
  };
}

// Estimates are {name, value, low, high, colour, note}: a bar each, with the figure beside its interval.
function showEstimates(id, estimates, title) {
  const rows = estimates.map((_, i) => i);
  const bars = {
    type: "bar",
    orientation: "h",
    y: rows,
    x: estimates.map(({ value }) => value),
    width: 0.6,
    marker: { color: estimates.map(({ colour }) => colour) },
    error_x: whiskers(estimates),
    hovertext: estimates.map((each) =>
      hover(`${each.name}: ${percent(each.value)}`, each.low != null && `Likely ${range(each.low, each.high)}`, each.note),
    ),
  };
  const annotations = estimates.map(({ value, high }, i) => ({
    x: high ?? value, y: i, text: percent(value), xanchor: "left", xshift: 5, showarrow: false,
  }));
  showChart(id, (width, saving) => [[bars], {
    height: 80 + 34 * estimates.length,
    margin: { l: 10, r: 70, t: 10, b: 50 },
    xaxis: percentAxis(title),
    yaxis: rowAxis(estimates.map(({ name }) => name), lettersBeside(width, saving)),
    annotations,
  }], { savedWidth: roomFor(estimates.map(({ name }) => name)) });
}

const range = (low, high) => `${percent(low)} to ${percent(high)}`;
