// The one place that calls Plotly. A figure is laid out afresh for each window, for paper and for a file.

const PAPER_WIDTH = 660; // A4 within its margins, in CSS pixels
const SAVED_WIDTH = 900;
const DOUBLE_CLICK_MS = 400;
const TOUCH = matchMedia("(pointer: coarse)").matches;
const CONFIG = { displayModeBar: false, showTips: false, typesetMath: false, doubleClick: "reset", doubleClickDelay: DOUBLE_CLICK_MS };

const charts = new Map();
const plotOf = (id) => byId(id).querySelector(".plot");
const zoomable = (layout = {}) => ["xaxis", "yaxis"].filter((name) => layout[name]?.fixedrange === false);
const zoomOf = (plot) => zoomable(plot.layout).map((name) => [name, [...plot.layout[name].range]]);

// `build(width, saving)` gives [traces, layout]. The zoom is kept for as long as the subject is the same.
// `stops` names what the reader can go to with `visit(stop)`. A mark's `customdata` is its stop's number.
function showChart(id, build, options = {}) {
  if (!charts.has(id)) {
    const tools = element("div", { className: "tools" }, element("span", { role: "status" }), saveButton("Save as SVG", () => saveChart(id)));
    byId(id).append(element("div", { className: "frame" }, element("div", { className: "plot" })), tools);
    resizing.observe(byId(id).firstChild);
  }
  const same = charts.get(id)?.subject === options.subject;
  charts.set(id, { build, ...options });
  if (options.stops) followKeys(id, options);
  drawChart(id, same ? zoomOf(plotOf(id)) : []);
}

function specify(id, width, saving) {
  const [traces, layout] = charts.get(id).build(width, saving);
  return {
    data: traces.map((trace) => ({ hoverinfo: "text", ...trace })),
    layout: {
      width,
      font: FONT,
      margin: { l: 10, r: 20, t: 10, b: 50 },
      showlegend: false,
      legend: LEGEND,
      hovermode: "closest",
      hoverlabel: { bgcolor: "#fff", bordercolor: GREY, font: FONT, align: "left" },
      // A finger that drags must scroll the page.
      dragmode: !TOUCH && zoomable(layout).length > 0 && "zoom",
      ...layout,
    },
  };
}

const widthFor = (id) => (printing ? PAPER_WIDTH : byId(id).firstChild.clientWidth || PAPER_WIDTH);

function drawChart(id, zoom = zoomOf(plotOf(id))) {
  const [chart, plot] = [charts.get(id), plotOf(id)];
  chart.width = widthFor(id);
  Plotly.newPlot(plot, { ...specify(id, chart.width, false), config: CONFIG });
  // Applied afterwards, so that a double click still leads back to the whole.
  const narrowed = zoom.filter(([name, range]) => String(range) !== String(plot.layout[name].range));
  if (narrowed.length) Plotly.relayout(plot, Object.fromEntries(narrowed.map(([name, range]) => [`${name}.range`, range])));
  if (chart.onLegendClick) plot.on("plotly_legendclick", ({ curveNumber }) => (setTimeout(chart.onLegendClick, 0, curveNumber), false));
  if (chart.visit) onSingleClick(plot, ({ customdata }) => chart.visit(customdata));
}

// A click may scroll the page away, so it waits to see whether it is half of a double click.
function onSingleClick(plot, action) {
  let [waiting, second] = [null, false];
  plot.onpointerdown = () => {
    clearTimeout(waiting);
    [waiting, second] = [null, waiting != null];
  };
  plot.on("plotly_doubleclick", () => clearTimeout(waiting));
  plot.on("plotly_click", ({ points }) => {
    if (second) return;
    waiting = setTimeout(() => {
      waiting = null;
      // Plotly would never see the mouse leave.
      Plotly.Fx.unhover(plot);
      action(points[0]);
    }, DOUBLE_CLICK_MS);
  });
}

// Shows a stop's label, as the mouse would.
function pointOut(id, stop) {
  const plot = plotOf(id);
  const curveNumber = plot.data.findIndex(({ customdata }) => customdata?.includes(stop));
  if (curveNumber < 0) return Plotly.Fx.unhover(plot);
  const { customdata, xaxis = "x", yaxis = "y" } = plot.data[curveNumber];
  Plotly.Fx.hover(plot, [{ curveNumber, pointNumber: customdata.indexOf(stop) }], xaxis + yaxis);
}

function fitChart(id) {
  if (charts.get(id).width !== widthFor(id)) drawChart(id);
}
const resizing = new ResizeObserver((frames) => requestAnimationFrame(() => frames.forEach(({ target }) => fitChart(target.parentNode.id))));
onPrinting(() => [...charts.keys()].forEach(fitChart));

async function saveChart(id) {
  const figure = specify(id, Math.max(SAVED_WIDTH, charts.get(id).savedWidth ?? 0), true);
  for (const [name, range] of zoomOf(plotOf(id))) figure.layout[name].range = range;
  const url = await Plotly.toImage({ ...figure, config: CONFIG }, { format: "svg", width: figure.layout.width, height: figure.layout.height });
  save(`${id.replace(/-figure$/, "")}.svg`, "image/svg+xml", decodeURIComponent(url.slice(url.indexOf(",") + 1)));
}
