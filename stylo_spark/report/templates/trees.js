// The dendrogram and the consensus tree.

const MOST_TEXTS_AT_FIRST = 100;

function showTrees() {
  const { styles, robustness } = report;
  if (styles) {
    const owners = styles.authors.some(isGroup) ? (styles.authors.every(isGroup) ? "Groups" : "Authors and groups") : "Authors";
    const kinds = [["texts", "Texts"], ...(styles.author_tree ? [["authors", owners]] : [])];
    if (styles.ids.length > MOST_TEXTS_AT_FIRST && styles.authors.length <= MOST_TEXTS_AT_FIRST) kinds.reverse();
    const show = (kind) =>
      kind === "texts"
        ? showTree("tree-figure", styles.text_tree, styles)
        : showTree("tree-figure", styles.author_tree, { owners: styles.authors });
    chooser("tree-controls", "tree-choice", "A tree of", kinds, show);
    show(kinds[0][0]);
  }
  if (robustness?.consensus) showTree("consensus-figure", robustness.consensus, robustness.consensus);
}

// report/trees.py describes `leaves` and `forks`. Without `ids`, the leaves are the owners themselves.
function showTree(id, { leaves, forks }, { ids, owners }) {
  const names = leaves.map((i) => {
    const owner = nameOf(owners[i]);
    if (!ids) return owner;
    return owner != null && ids[i].includes(owner) ? ids[i] : `${ids[i]} (${owner ?? "questioned"})`;
  });
  const long = byId(id).classList.toggle("long", leaves.length > MOST_TEXTS_AT_FIRST);
  byId(id.replace("figure", "note")).textContent = long ? `Scroll within the frame to see all ${number(leaves.length)}.` : "";
  const lines = forks.flatMap(([, height, , children]) => [
    ...children.flatMap(([row, below]) => [[height, row], [below, row], [null, null]]),
    [height, children[0][0]], [height, children.at(-1)[0]], [null, null],
  ]);
  const supported = forks.filter(([, , support]) => support != null);
  const consensus = id === "consensus-figure";
  const top = Math.max(...forks.map(([, height]) => height)) || 1;

  const build = (width, saving) => {
    // On paper, a hundred names still fit one page.
    const step = printing ? Math.min(14, Math.max(8.5, 850 / leaves.length)) : 14;
    const size = Math.min(step - 1, narrow(width) ? 10 : 12);
    const shown = names.map((name) => (saving ? name : shorten(name, lettersIn(0.6 * width, size))));
    const room = 24 + Math.max(...shown.map((name) => widthOf(name, size)));
    const whole = saving ? 600 + Math.ceil(room) : width;
    const margin = { l: 15, r: 0, t: consensus ? 10 : 50, b: 5 };
    const split = 1 - room / (whole - margin.l);
    const branches = {
      mode: "lines",
      x: lines.map(([x]) => x),
      y: lines.map(([, y]) => y),
      line: { color: "#7b7f84", width: 1, simplify: false },
      hoverinfo: "skip",
    };
    const supports = {
      mode: "markers+text",
      marker: { size: 2, opacity: 0 },
      cliponaxis: false,
      x: supported.map(([, height]) => height),
      y: supported.map(([row]) => row),
      text: supported.map(([, , support]) => String(Math.floor(100 * support + 1e-9))),
      textposition: "top left",
      textfont: { size: size - 2, color: COLOURS[0] },
      hoverinfo: "skip",
    };
    // The names have a panel of their own, since a margin would take no clicks.
    const tips = {
      mode: "markers+text",
      xaxis: "x2",
      x: leaves.map(() => 0),
      y: leaves.map((_, row) => row),
      customdata: leaves.map((_, row) => row),
      text: shown.map((name) => ` ${literal(name)}`),
      textposition: "middle right",
      textfont: { size },
      marker: { size: size - 3, ...marksOf(leaves.map((i) => owners[i])) },
      hovertext: names.map((name) => hover(name)),
    };
    const scale = { visible: !consensus, side: "top", showgrid: false, showline: true, linecolor: GREY, ticks: "outside", tickcolor: GREY };
    const layout = {
      width: whole,
      height: margin.t + margin.b + Math.max(100, Math.ceil(step * leaves.length)),
      margin,
      hovermode: "y",
      xaxis: axis("Ward's distance", { ...scale, domain: [0, split], range: [1.02 * top, 0] }),
      xaxis2: { domain: [split, 1], range: [-6, room - 6], visible: false, fixedrange: true },
      yaxis: { range: [leaves.length - 0.5, -0.7], visible: false, fixedrange: true },
    };
    return [[branches, supports, tips], layout];
  };
  const visit = (row) => (ids ? visitText(ids[leaves[row]]) : visitOwner(owners[leaves[row]]));
  showChart(id, build, { stops: names, visit, downwards: true });
}
