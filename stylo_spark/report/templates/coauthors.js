// A text that has been divided among authors or hands: shares, the strip of probabilities and the vote histogram.

const VOTING_METHOD = "tagword-svm";
const HISTOGRAM_BINS = 10;
const BY_HANDS = " (hands)";
// By name. A text that both commands divided is here twice, since their paragraphs may differ.
const divided = new Map(
  [["coauthors", ""], ["hands", BY_HANDS]].flatMap(([command, suffix]) =>
    (report[command]?.texts ?? []).map((text) => [text.id + suffix, { ...text, command }]),
  ),
);

let chosenDivided;

function dividedLink(id, suffix = "") {
  return divided.has(id + suffix) ? link(id, "coauthors", id + suffix) : id;
}

// The usual colours, unless two of this text's authors would then share one. Hands are nobody in particular.
function coauthorColours(text) {
  const authors = [...new Set(Object.values(text.shares).flatMap((shares) => shares.map(([author]) => author)))];
  if (text.command !== "hands" && new Set(authors.map(colourOf)).size === authors.length) return colourOf;
  return (author) => COLOURS[authors.indexOf(author) % COLOURS.length] ?? GREY;
}

function showCoauthors() {
  if (!divided.size) return;
  const names = [...divided.keys()];
  chooser("coauthors-controls", "coauthored-choice", "Text", names.map((name) => [name, shorten(name, 90)]), (name) => {
    chooseDivided(name);
    remember("coauthors", name);
  });
  followers.set("coauthors", chooseDivided);
  [asked("coauthors"), names[0]].some(chooseDivided);
}

function chooseDivided(name) {
  if (!divided.has(name) || chosenDivided === divided.get(name)) return divided.has(name);
  chosenDivided = divided.get(name);
  const { command } = chosenDivided;
  const { methods } = report[command];
  const before = byId("paragraph-method")?.value;
  byId("coauthored-choice").value = name;
  byId("paragraph-controls").replaceChildren();
  const select = chooser("paragraph-controls", "paragraph-method", "Method", methods.map((each) => [each, each]), () => showCoauthored(true));
  if (methods.includes(before)) select.value = before;
  byId("paragraph-controls").append(element("span", { className: "quiet", id: "paragraph-method-description" }));
  const words = report.jobs.find((job) => job.command === command)?.settings.paragraphs?.window;
  byId("window-note").textContent = words ? `Here a paragraph means a stretch of ${plural(words, "word")}.` : "";
  byId("paragraphs").classList.toggle("verse", Boolean(words));
  showCoauthored(false);
  return true;
}

function showCoauthored(keepPlace) {
  const text = chosenDivided;
  const method = byId("paragraph-method").value;
  const colour = coauthorColours(text);
  byId("paragraph-method-description").textContent = report.descriptions[method] ?? "";
  byId("strip-meaning").textContent =
    method === VOTING_METHOD ? "that author's share of the classifiers' votes" : "the chance that this author wrote the paragraph";
  const { held_out_accuracy: right, single_author_probability: alone } = text.metrics[method] ?? {};
  byId("shares-trust").textContent = [
    right != null && `Tested on single paragraphs of known authorship, this method got ${percent(right)} right.`,
    alone != null && `The chance that one author wrote the whole text is ${chance(alone)}.`,
  ].filter(Boolean).join(" ");
  const shares = (text.shares[method] ?? []).map(([name, value, low, high]) => ({ name, value, low, high, colour: colour(name) }));
  showEstimates("shares-figure", shares, "Share of the words");
  showStrip(text, method, colour);
  showParagraphs(text, method, colour, keepPlace);

  const votes = text.probabilities[VOTING_METHOD] ?? [];
  byId("histogram").hidden = !votes.length;
  byId("histogram-controls").replaceChildren();
  if (!votes.length) return;
  const show = (place) => showHistogram(votes, Number(place), colour);
  // Between two authors, one histogram is the mirror image of the other.
  if (votes.length > 2) chooser("histogram-controls", "histogram-choice", "Votes for", votes.map(([name], i) => [i, name]), show);
  show(0);
}

function showStrip(text, method, colour) {
  const edges = [0];
  text.words.forEach((words, i) => edges.push(edges[i] + words));
  const columns = text.probabilities[method] ?? [];
  const stacked = text.words.map(() => 0);
  const layers = columns.map(([author, probabilities], place) => {
    const tops = probabilities.map((probability, i) => (stacked[i] += probability ?? 0));
    return {
      mode: "lines",
      x: edges,
      y: [...tops, tops.at(-1)],
      line: { shape: "hv", width: 0, simplify: false },
      fill: place ? "tonexty" : "tozeroy",
      fillcolor: colour(author),
      hoverinfo: "skip",
    };
  });
  const targets = {
    mode: "markers",
    x: text.words.map((words, i) => edges[i] + words / 2),
    y: text.words.map(() => 0.5),
    customdata: text.words.map((_, i) => i),
    marker: { opacity: 0 },
    showlegend: false,
    hovertext: text.paragraphs.map((prose, i) =>
      hover(
        `Paragraph ${i}: ${opening(prose, 45)}`,
        ...columns.map(([author, probabilities]) => probabilities[i] != null && `${author}: ${percent(probabilities[i])}`),
      ),
    ),
  };
  const stretches = text.windows[method] ?? [];
  byId("windows-meaning").hidden = !stretches.length;
  const rolling = {
    type: "bar",
    yaxis: "y2",
    x: stretches.map(([first, last]) => (first + last) / 2),
    width: stretches.map(([first, last]) => last - first),
    y: stretches.map(([, , , score]) => score),
    customdata: stretches.map(([first, last]) => edges.findLastIndex((edge) => edge <= (first + last) / 2)),
    marker: { color: stretches.map(([, , author]) => colour(author)), line: { width: 0 } },
    showlegend: false,
    hovertext: stretches.map(([first, last, author, score]) => hover(`Words ${number(first + 1)} to ${number(last)}`, `${author} leads by ${score}`)),
  };
  const floor = stretches.length ? 0.48 : 0;
  const build = (width, saving) => {
    const key = keyFor(columns.map(([author]) => author), width, saving);
    const along = { range: [0, edges.at(-1) || 1], fixedrange: false, showgrid: false, ticks: "outside", tickcolor: GREY };
    const layout = {
      height: key.height + (floor ? 350 : 210),
      showlegend: true,
      legend: { ...key.legend, itemclick: false },
      hovermode: "x",
      hoverdistance: -1,
      margin: { l: 10, r: 20, t: key.height, b: 50 },
      xaxis: axis("Words from the start", { ...along, anchor: floor ? "y2" : "y", tickformat: narrow(width) ? "~s" : ",d" }),
      yaxis: percentAxis(method === VOTING_METHOD ? "Votes" : "Chance", { domain: [floor, 1], dtick: 0.5, range: [0, 1], showgrid: false }),
      ...(floor && { yaxis2: axis("Lead", { domain: [0, floor - 0.08], rangemode: "tozero" }) }),
    };
    return [[...layers.map((layer, i) => ({ ...layer, name: key.names[i] })), targets, ...(floor ? [rolling] : [])], layout];
  };
  showChart("strip-figure", build, {
    subject: text,
    stops: text.words.map((_, i) => `Paragraph ${i}: ${text.calls[method]?.[i]?.[0] ?? "undecided"}`),
    visit: (place) => visitParagraph(place).focus({ preventScroll: true }),
    savedWidth: roomFor(columns.map(([author]) => author), 1),
  });
}

function showHistogram(votes, place, colour) {
  const [author, shares] = votes[place];
  const rival = votes.length === 2 ? votes[1 - place][0] : null;
  const counts = Array(HISTOGRAM_BINS).fill(0);
  for (const share of shares) {
    if (share != null) counts[Math.min(HISTOGRAM_BINS - 1, Math.floor(share * HISTOGRAM_BINS + 1e-9))]++;
  }
  const bars = {
    type: "bar",
    x: counts.map((_, bin) => (bin + 0.5) / HISTOGRAM_BINS),
    y: counts,
    width: 0.94 / HISTOGRAM_BINS,
    marker: { color: counts.map((_, bin) => (2 * bin >= HISTOGRAM_BINS ? colour(author) : rival == null ? GREY : colour(rival))) },
    hovertext: counts.map((count, bin) =>
      hover(plural(count, "paragraph"), `with ${range(bin / HISTOGRAM_BINS, (bin + 1) / HISTOGRAM_BINS)} of the votes for ${author}`),
    ),
  };
  const end = (x, xanchor, text) => ({ x, xanchor, text, xref: "paper", yref: "paper", y: 1, yanchor: "bottom", showarrow: false });
  const fitted = (name, width, saving) => label(name, saving ? Infinity : lettersIn(0.3 * width));
  showChart("histogram-figure", (width, saving) => [[bars], {
    height: 320,
    margin: { l: 10, r: 30, t: 30, b: 50 },
    xaxis: percentAxis(`Share of the votes for ${fitted(author, width, saving)}`, { dtick: narrow(width) ? 0.25 : 0.1, showgrid: false }),
    yaxis: axis("Paragraphs", { tickformat: ",d", ...(Math.max(...counts) < 6 && { dtick: 1 }) }),
    annotations: [end(0, "left", `← ${fitted(rival ?? "Someone else", width, saving)}`), end(1, "right", `${fitted(author, width, saving)} →`)],
  }], { savedWidth: roomFor([author, rival ?? ""]) });
}
