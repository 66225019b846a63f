// The style map.

const CROWDED_FROM = 11;
const picked = new Set();

const ownerNote = (owner) => (owner == null ? "Questioned" : isGroup(owner) ? `Questioned, in group ${owner}` : `Labelled ${owner}`);

function showStyles() {
  if (!report.styles) return;
  const { authors } = report.styles;
  const options = [["", "Choose one or more"], ...authors.map((owner, i) => [i, shorten(nameOf(owner), 60)])];
  const select = chooser("map-controls", "map-choice", "Pick out", options, (place) => {
    select.value = "";
    pick(authors[place], true);
  });
  byId("map-controls").append(element("span", { id: "map-picked", className: "picked" }));
  showMap();
}

function pick(owner, wanted = !picked.has(owner)) {
  if (owner == null) return;
  wanted ? picked.add(owner) : picked.delete(owner);
  const button = (each) =>
    element("button", { type: "button", title: "Put back", onclick: () => (pick(each), byId("map-choice").focus()) }, authorName(nameOf(each), colourOf(each)), " ×");
  byId("map-picked").replaceChildren(...[...picked].map(button));
  showMap();
}

function visitOwner(owner) {
  pick(owner, true);
  location.assign("#styles");
}

function showMap() {
  const { ids, owners, x, y, authors, shares } = report.styles;
  const textsOf = (test) => ids.map((_, i) => i).filter((i) => test(owners[i]));
  const fromLeft = ids.map((_, i) => i).sort((i, j) => x[i] - x[j]);
  const first = distinct(owners);
  const keyed = authors.filter((owner) => first.has(owner) || picked.has(owner));
  const size = authors.length >= CROWDED_FROM ? 7 : 9;
  const layers = [
    { name: "Others", texts: textsOf((each) => each != null && !keyed.includes(each)), marker: { color: PALE, size } },
    ...keyed.map((owner) => ({
      owner,
      name: nameOf(owner),
      texts: textsOf((each) => each === owner),
      marker: { ...markOf(owner), size, opacity: 0.85, ...(picked.has(owner) ? { size: 11, opacity: 1 } : picked.size && { opacity: 0.2 }) },
    })),
    { name: "Questioned", texts: textsOf((each) => each == null), marker: { ...markOf(null), size: 10 } },
  ].filter(({ texts }) => texts.length);
  const side = (name, values, share) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const spare = 0.06 * (high - low) || 1;
    const frame = { showticklabels: false, showgrid: false, showline: true, mirror: true, linecolor: RULE };
    const title = share == null ? `${name} axis of style` : `${name} axis: ${(100 * share).toFixed(1)}% of the variance`;
    return axis(title, { ...frame, fixedrange: false, range: [low - spare, high + spare] });
  };

  const build = (width, saving) => {
    const key = keyFor(layers.map(({ name }) => name), width, saving);
    const traces = layers.map(({ texts, marker }, place) => ({
      name: key.names[place],
      mode: "markers",
      x: texts.map((i) => x[i]),
      y: texts.map((i) => y[i]),
      customdata: texts.map((i) => fromLeft.indexOf(i)),
      hovertext: texts.map((i) => hover(ids[i], ownerNote(owners[i]))),
      marker: { line: { width: marker.symbol?.endsWith("-open") ? 1.5 : 0 }, ...marker },
    }));
    const layout = {
      // Plotly lets a key take half the height, and makes a taller one scroll.
      height: key.height + Math.max(key.height + 20, Math.min(540, 1.05 * width)),
      showlegend: true,
      legend: key.legend,
      margin: { l: 40, r: 10, t: key.height, b: 40 },
      xaxis: side("First", x, shares[0]),
      yaxis: side("Second", y, shares[1]),
      annotations: layers.filter(({ owner }) => picked.has(owner)).map((layer, place) => pointerTo(layer, place, saving)),
    };
    return [traces, layout];
  };
  showChart("map-figure", build, {
    stops: fromLeft.map((i) => `${ids[i]}: ${ownerNote(owners[i])}`),
    visit: (stop) => visitText(ids[fromLeft[stop]]),
    onLegendClick: (place) => pick(layers[place].owner),
    savedWidth: roomFor(layers.map(({ name }) => name), picked.size ? 2 : 1),
  });
}

// The name is tied by a line to the most central of its owner's own marks, so it cannot pass for a neighbour's.
function pointerTo({ name, texts }, place, saving) {
  const { x, y } = report.styles;
  const apart = texts.map((i) => texts.reduce((sum, j) => sum + Math.hypot(x[i] - x[j], y[i] - y[j]), 0));
  const central = texts[apart.indexOf(Math.min(...apart))];
  const inwards = x[central] > (Math.min(...x) + Math.max(...x)) / 2 ? -1 : 1;
  return {
    x: x[central], y: y[central], text: label(name, saving ? Infinity : 22), xanchor: inwards > 0 ? "left" : "right", ax: 22 * inwards, ay: place % 2 ? 20 : -20,
    arrowhead: 0, arrowwidth: 1, standoff: 4, font: { size: 12 }, bgcolor: "rgba(255,255,255,0.85)",
  };
}
