// Accuracy by method, the confusion matrix, the calibration curve and the Tippett plot.

const [RIGHT, WRONG] = ["0,114,178", "213,94,0"];

function showAccuracy() {
  const { accuracy } = report;
  if (!accuracy) return;
  if (accuracy.methods.length) {
    const lengths = [...new Set(accuracy.methods.map(({ words }) => words))].sort((a, b) => (b || 1e12) - (a || 1e12));
    const options = lengths.map((words) => [words, words ? `Excerpts of ${number(words)} words` : "Whole texts"]);
    chooser("length-controls", "length-choice", "Tested on", options, (words) => showMethods(Number(words)));
    showMethods(lengths[0]);
  }
  if (accuracy.confusion) {
    showChart("confusion-figure", (width, saving) => confusionChart(accuracy.confusion, width, saving));
    const columns = [authorColumn("Texts by", 0), authorColumn("Came nearest to", 1), numberColumn("Texts", 2)];
    showTable("mix-ups-table", columns, accuracy.confusion.mix_ups);
    showLabelled();
  }
  if (byId("calibration-figure")) showCalibration(accuracy);
  if (byId("tippett-figure")) showTippett(accuracy.tippett);
  showTable("authors-table", [authorColumn("Author", 0), numberColumn("Texts", 1), numberColumn("Right", 2, percent)], accuracy.authors);
  const decimal = (title, place) => numberColumn(title, place, (each) => each?.toFixed(3) ?? "");
  const scores = [decimal("Precision", 2), decimal("Recall", 3), decimal("F", 4), numberColumn("Paragraphs", 5)];
  showTable("paragraph-scores-table", [authorColumn("Author", 0), plainColumn("Method", 1), ...scores], accuracy.paragraphs);
  const measures = [plainColumn("Task", 0), plainColumn("Method", 1), plainColumn("Measure", 2), column("Meaning", meaningOf, (meaning) => quiet(meaning), "prose")];
  showTable("measurements-table", [...measures, decimal("Value", 3), numberColumn("Trials", 4)], accuracy.measurements);
}

function showLabelled() {
  const { texts, note } = report.details;
  const columns = [textColumn("Text", "id"), authorColumn("Labelled", "label"), authorColumn("Nearest author", "best")];
  if (report.answers.judged) columns.push(chanceColumn);
  const rows = texts.filter((text) => text.label != null);
  rows.sort((a, b) => (a.label === a.best) - (b.label === b.best) || collator.compare(a.id, b.id));
  const kinds = report.answers.judged ? [EVERY_ROW, ...NAMED_OR_NOT, ["Suspect labels", isSuspect]] : undefined;
  showTable("labelled-table", columns, { rows, note, kinds });
}

function showMethods(words) {
  const estimates = report.accuracy.methods.filter((each) => each.words === words).sort((a, b) => b.value - a.value);
  showEstimates(
    "methods-figure",
    estimates.map((each) => ({
      ...each,
      name: each.method,
      colour: each.method === report.method ? COLOURS[0] : "#b9c6cf",
      note: `${plural(each.n, "text")}. ${report.descriptions[each.method] ?? ""}`,
    })),
    words ? `Right, on ${number(words)} words` : "Texts attributed rightly",
  );
}

// The authors most often mistaken, with the rest as one guess.
function worstOf({ authors, cells }, most) {
  const errors = new Map(authors.map((author) => [author, 0]));
  cells.forEach(([truth, guess, n]) => errors.set(truth, errors.get(truth) + (truth === guess ? 0 : n)));
  const kept = new Set(authors.toSorted((a, b) => errors.get(b) - errors.get(a)).slice(0, most));
  const folded = [...kept].flatMap((author) => {
    const own = cells.filter(([truth]) => truth === author);
    const elsewhere = own.reduce((sum, [, guess, n]) => sum + (kept.has(guess) ? 0 : n), 0);
    return [...own.filter(([, guess]) => kept.has(guess)), ...(elsewhere ? [[author, null, elsewhere]] : [])];
  });
  return { authors: authors.filter((author) => kept.has(author)), cells: folded };
}

// Drawn as bars, since a heatmap would be saved as pixels.
function confusionChart(whole, width, saving) {
  const legible = Math.max(2, Math.floor((width - 170) / (narrow(width) ? 16 : 12)) - 1);
  const { authors, cells } = worstOf(whole, saving || printing ? Infinity : legible);
  if (!saving) {
    const note = `This window has room for the ${authors.length} most often mistaken. The saved figure has ${whole.authors.length}.`;
    byId("confusion-note").textContent = authors.length < whole.authors.length ? note : "";
  }
  const others = cells.some(([, guess]) => guess == null);
  const guesses = others ? [...authors, "Anyone else"] : authors;
  const totals = new Map(authors.map((author) => [author, 0]));
  cells.forEach(([truth, , n]) => totals.set(truth, totals.get(truth) + n));
  const strengths = cells.map(([truth, , n]) => 0.25 + (0.75 * n) / totals.get(truth));
  const letters = saving ? Infinity : narrow(width) ? 14 : 24;
  const size = Math.min(13, (0.62 * width) / guesses.length);
  const room = 45 + Math.max(...guesses.map((name) => widthOf(shorten(name, letters), size)));
  const side = Math.min(64, (saving ? 720 : width - room - 10) / guesses.length);
  const upright = room - 40 > side;
  const margin = { l: room, r: 10, t: upright ? room : 55, b: 10 };
  const squares = {
    type: "bar",
    orientation: "h",
    base: cells.map(([, guess]) => (guess == null ? authors.length : authors.indexOf(guess)) - 0.48),
    x: cells.map(() => 0.96),
    y: cells.map(([truth]) => authors.indexOf(truth)),
    width: 0.96,
    text: cells.map(([, , n]) => number(n)),
    textposition: "inside",
    insidetextanchor: "middle",
    textangle: 0,
    constraintext: cells.every(([, , n]) => widthOf(number(n), size) < side) ? "none" : "inside",
    textfont: { size, color: strengths.map((strength) => (strength > 0.7 ? "#fff" : INK)) },
    marker: { color: cells.map(([truth, guess], i) => `rgba(${truth === guess ? RIGHT : WRONG},${strengths[i]})`), line: { width: 0 } },
    hovertext: cells.map(([truth, guess, n]) =>
      hover(`${number(n)} of ${plural(totals.get(truth), "text")} by ${truth}`, `came nearest to ${guess ?? "an author not shown here"}`),
    ),
  };
  const names = (title, list, more) =>
    rowAxis(list, letters, {
      title: { text: title, standoff: 12, font: FONT },
      automargin: false,
      tickfont: { size },
      ticklabelstandoff: 5,
      showgrid: true,
      gridcolor: "#f1efea",
      ...more,
    });
  return [[squares], {
    width: margin.l + side * guesses.length + margin.r,
    height: margin.t + side * authors.length + margin.b,
    margin,
    barmode: "overlay",
    xaxis: names("Nearest author", guesses, { side: "top", range: [-0.5, guesses.length - 0.5], tickangle: upright ? -90 : 0 }),
    yaxis: names("Labelled author", authors),
  }];
}

function showCalibration({ calibration, with_strangers }) {
  const curves = [["Labelled texts", calibration], ["With outsiders mixed in", with_strangers]].map(([name, bins], i) => {
    const most = Math.max(...bins.map(({ n }) => n));
    return {
      name,
      mode: "lines+markers",
      x: bins.map(({ stated }) => stated),
      y: bins.map(({ value }) => value),
      error_y: whiskers(bins, `${COLOURS[i]}66`),
      line: { color: COLOURS[i], width: 1.5 },
      cliponaxis: false,
      marker: { color: COLOURS[i], opacity: 1, symbol: SHAPES[i], size: bins.map(({ n }) => 6 + 12 * Math.sqrt(n / most)) },
      hovertext: bins.map(({ stated, value, n }) => hover(`Stated chance about ${percent(stated)}`, `Right in ${percent(value)} of ${plural(n, "text")}`)),
    };
  });
  const exact = { mode: "lines", x: [0, 1], y: [0, 1], line: { color: GREY, dash: "dot", width: 1.5 }, hoverinfo: "skip", showlegend: false };
  showChart("calibration-figure", () => [[exact, ...curves.filter(({ x }) => x.length)], {
    height: 420,
    showlegend: with_strangers.length > 0,
    margin: { l: 10, r: 30, t: 30, b: 50 },
    xaxis: percentAxis("Stated chance (larger marks: more texts)", { range: [-0.02, 1.02] }),
    yaxis: percentAxis("Share that were right", { range: [-0.03, 1.04] }),
  }]);
}

function showTippett(points) {
  const curves = [["same", "Against their own author"], ["different", "Against another author"]].map(([kind, name], i) => {
    const own = points.filter(([each]) => each === kind);
    return {
      name,
      mode: "lines",
      x: own.map(([, log]) => log),
      y: own.map(([, , share]) => share),
      line: { color: COLOURS[i], width: 2, dash: i ? "dash" : "solid" },
      hovertext: own.map(([, log, share]) => hover(name, `${percent(share)} reach ${log.toFixed(1)}`)),
    };
  });
  showChart("tippett-figure", (width) => [curves, {
    height: 420,
    showlegend: true,
    margin: { l: 10, r: 30, t: 30, b: 50 },
    xaxis: axis(`log10 of the likelihood ratio${narrow(width) ? "" : " (above 0 favours the author)"}`, { zeroline: true, zerolinecolor: GREY }),
    yaxis: percentAxis("Share that reach it", { range: [-0.03, 1.04] }),
  }]);
}
