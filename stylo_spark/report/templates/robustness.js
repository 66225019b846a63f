// Each questioned text's nearest author under every method and setting.

const [MOST_COLUMNS, NAMED_RIVALS] = [narrow(innerWidth) ? 12 : 40, 3];

function settingName([method, words, culling]) {
  return words == null ? method : `${method}, ${number(words)} words${culling ? `, culled ${percent(culling)}` : ""}`;
}

function showRobustness() {
  const { settings, texts } = report.robustness ?? {};
  if (!texts?.rows.length) return;
  const rows = texts.rows.map(([id, authors]) => {
    const [[author, agreeing], ...others] = tally(authors);
    const named = others.slice(0, NAMED_RIVALS).map(([name, n]) => `${name} (${n})`).join(", ");
    const more = others.length > NAMED_RIVALS ? ` and ${others.length - NAMED_RIVALS} more` : "";
    return { id, authors, author, share: agreeing / settings.length, others: named + more };
  });
  const byName = (a, b) => collator.compare(a.id, b.id);
  const agreement = meterColumn("Settings that agree", "share", (share, row) => meter(share, colourOf(row.author), percent(share)));
  const columns = [textColumn("Text", "id"), authorColumn("Most often nearest", "author"), agreement, plainColumn("Also nearest (how often)", "others")];
  // The Deltas' many settings would outvote the method that is most trusted.
  const [first, words] = settings[0];
  if (words == null) columns.splice(1, 0, authorColumn(`Nearest by ${first}`, (row) => row.authors[0]));
  showTable("robustness-table", columns, { rows: texts.note ? rows : rows.toSorted(byName), note: texts.note });
  const every = () => rows.flatMap(({ id, authors }) => settings.map((setting, i) => [id, ...setting, authors[i]]));
  const titles = ["Text", "Method", "Words", "Culling", "Accuracy", "Nearest author"];
  byId("robustness-table").lastChild.append(saveButton("Save every setting as CSV", () => saveCsv("settings", [titles, ...every()])));

  const parts = Array.from({ length: Math.ceil(rows.length / MOST_COLUMNS) }, (_, i) => i * MOST_COLUMNS);
  const show = (start) => showSettings(settings, rows.slice(start, start + MOST_COLUMNS).sort(byName));
  const options = parts.map((start) => [start, `${start + 1} to ${Math.min(rows.length, start + MOST_COLUMNS)}`]);
  chooser("robustness-controls", "robustness-choice", "Texts, from the least agreed", options, (start) => show(Number(start)));
  show(0);
}

function showSettings(settings, texts) {
  const cells = texts.flatMap(({ id, authors }, x) => authors.map((author, y) => ({ id, author, x, y }))).filter(({ author }) => author != null);
  const keyed = distinct(cells.map(({ author }) => author));
  const layers = [...keyed].sort(collator.compare).map((name) => ({ name, mark: markOf(name), own: cells.filter(({ author }) => author === name) }));
  const rest = cells.filter(({ author }) => !keyed.has(author));
  if (rest.length) layers.push({ name: "Others", mark: { color: PALE }, own: rest });
  const build = (width, saving) => {
    const size = narrow(width) ? 9 : 12;
    const names = settings.map((setting) => (narrow(width) ? settingName(setting).replace(" words", "").replace("culled ", "") : settingName(setting)));
    const [left, right] = [12 + Math.max(...names.map((name) => widthOf(name, size))), 5 * size];
    const step = Math.min(40, (width - left - right) / texts.length);
    const headSize = Math.min(size, step);
    const heads = texts.map(({ id }) => (saving ? id : shorten(id, 28)));
    const key = keyFor(layers.map(({ name }) => name), width, saving);
    const margin = { l: left, r: width - left - step * texts.length, t: key.height, b: 15 + Math.max(...heads.map((head) => widthOf(head, headSize))) };
    const traces = layers.map(({ mark, own }, place) => ({
      name: key.names[place],
      mode: "markers",
      x: own.map(({ x }) => x),
      y: own.map(({ y }) => y),
      customdata: own.map(({ x }) => x),
      marker: { ...mark, size: Math.min(size - 1, 0.8 * step) },
      hovertext: own.map(({ id, author, y }) => hover(id, settingName(settings[y]), `Nearest: ${author}`)),
    }));
    const beside = { xref: "paper", x: 1, xanchor: "left", xshift: 4, showarrow: false, font: { size } };
    const layout = {
      height: margin.t + margin.b + Math.max(key.height, (size + 4) * (settings.length + 1)),
      margin,
      showlegend: true,
      legend: { ...key.legend, itemclick: false },
      xaxis: rowAxis(heads, Infinity, { range: [-0.5, texts.length - 0.5], tickangle: -90, tickfont: { size: headSize }, automargin: false }),
      yaxis: rowAxis(names, Infinity, { range: [settings.length - 0.5, -1.5], tickfont: { size }, showgrid: true, automargin: false }),
      annotations: [{ ...beside, y: -1, text: "<b>Right</b>" }, ...settings.map(([, , , right], y) => ({ ...beside, y, text: percent(right) || "–" }))],
    };
    return [traces, layout];
  };
  showChart("robustness-figure", build, {
    stops: texts.map(({ id }) => id),
    visit: (x) => visitText(texts[x].id),
    savedWidth: roomFor(layers.map(({ name }) => name), 1),
  });
}
