// One text: its verdict, candidates, evidence and nearest texts.

const detailed = new Map((report.details?.texts ?? []).map((text) => [text.id, text]));
let chosenText;

const textLink = (id) => (detailed.has(id) ? link(id, "text", id) : (id ?? ""));

const visitText = (id) => link(id, "text", id).click();

const KINDS_OF_TEXT = report.answers.judged ? ["Named", "Declined", "Suspect labels", "Labelled"] : ["", "Questioned", "", "Labelled"];
const kindOf = (text) => (text.label == null ? (isNamed(text) ? 0 : 1) : isSuspect(text) ? 2 : 3);

function showTexts() {
  if (!report.details) return;
  const { texts, methods } = report.details;
  texts.sort((a, b) => kindOf(a) - kindOf(b) || collator.compare(a.id, b.id));
  const choose = () => {
    if (!select.value) return;
    chooseText(texts[select.value].id);
    remember("text", chosenText.id);
  };
  const select = element("select", { id: "text-choice", onchange: choose });
  const search = element("input", {
    type: "search",
    id: "text-search",
    placeholder: "Find by name or author",
    ariaLabel: "Find a text by name or author",
    hidden: texts.length <= PAGE_ROWS,
    oninput: ({ inputType }) => {
      // Rubbing out a name passes through other texts' names.
      listTexts(inputType?.startsWith("delete") && chosenText);
      choose();
    },
  });
  byId("text-controls").append(element("label", {}, "Text", select), search);
  listTexts();
  const description = quiet();
  const describe = (method) => (description.textContent = report.descriptions[method] ?? "");
  chooser("method-controls", "method-choice", "Compare by", methods.map((name) => [name, name]), (method) => {
    describe(method);
    showComparisons();
  });
  byId("method-controls").append(description);
  describe(methods[0]);
  byId("comparisons").hidden = !methods.length;
  const suspect = report.checks.suspects.rows[0]?.[0];
  followers.set("text", chooseText);
  [asked("text"), texts[0].label != null && suspect, texts[0].id].some(chooseText);
}

function listTexts(kept) {
  const { texts } = report.details;
  const wordsOf = ({ id, label, author, title, pool, cluster }) => searchable([id, label ?? author, title, pool, nameOf(cluster)].join("\n"));
  const wanted = new Set(matching(texts, wordsOf, byId("text-search").value));
  const groups = KINDS_OF_TEXT.map((name) => element("optgroup", { label: name }));
  texts.forEach((text, i) => {
    if (!wanted.has(text) && text !== kept) return;
    const name = text.label == null || text.id.includes(text.label) ? text.id : `${text.id} (${text.label})`;
    groups[kindOf(text)].append(new Option(shorten(name, 90), i, text === chosenText, text === chosenText));
  });
  const filled = groups.filter((group) => group.firstChild);
  byId("text-choice").replaceChildren(...(filled.length ? filled : [new Option("No text matches", "")]));
}

function chooseText(id) {
  if (!detailed.has(id) || chosenText?.id === id) return detailed.has(id);
  chosenText = detailed.get(id);
  const [select, place] = [byId("text-choice"), report.details.texts.indexOf(chosenText)];
  if (!select.querySelector(`option[value="${place}"]`)) {
    byId("text-search").value = "";
    listTexts();
  }
  select.value = place;
  showVerdict(chosenText);
  showEvidence(chosenText);
  showComparisons();
  showOpinions(chosenText);
  return true;
}

function showVerdict(text) {
  const name = (author) => element("b", {}, element("bdi", {}, author));
  const odds = `with a chance of ${chance(text.probability)}`;
  let lead = ["No author is named."];
  if (!report.answers.judged) {
    if (text.best != null) lead = ["The nearest author is ", name(text.best), "."];
  } else if (text.author != null && text.label == null) {
    lead = ["Attributed to ", name(text.author), `, ${odds}.`];
  } else if (isSuspect(text)) {
    lead = ["The label ", name(text.label), " is suspect, which is a reason to look and not a finding."];
  } else if (text.author != null) {
    lead = ["The style agrees with the label: ", name(text.author), `, ${odds}.`];
  } else if (text.label != null) {
    lead = ["With its label hidden, no author is named."];
  }
  const assumed = report.jobs[0].settings.verdicts?.closed && text.stranger_probability === 0;
  const chances = [
    text.author == null && text.probability != null && `${text.best}, ${chance(text.probability)}`,
    text.runner_up_probability != null && `${text.runner_up}, ${chance(text.runner_up_probability)}`,
    text.stranger_probability != null && !assumed && `someone who is not a candidate, ${chance(text.stranger_probability)}`,
  ].filter(Boolean);
  const facts = [text.id, text.title, plural(text.words ?? 0, "word"), text.label == null ? "questioned" : `labelled ${text.label}`, text.pool && `pool ${text.pool}`];
  const remarks = [
    text.false_alarm != null && `Of true authors' texts of this length, ${percent(text.false_alarm)} fit as badly or worse.`,
    isSuspect(text) && text.author != null && `With its label hidden, the style points to ${text.author}, ${odds}.`,
    text.reason && sentence(text.reason),
    ...(text.reason?.startsWith("another kind") ? kindRemarks(text) : []),
    chances.length && `${text.author == null ? "The chances" : "The alternatives"}: ${chances.join("; ")}.`,
    assumed
      ? "That one of the candidates wrote it was given with --closed, and is not a finding."
      : text.closed_probability != null && `If one of the candidates wrote it, the chance for ${text.best} is ${chance(text.closed_probability)}.`,
    text.label != null && text.best != null && "Its whole work was held out for this comparison.",
    text.cluster != null && `It is in group ${text.cluster}, with ${plural(text.size - 1, "other text")}.`,
    text.duplicate_of && `It is a copy of ${text.duplicate_of}.`,
    text.shared_words && `Left out: ${plural(text.shared_words, "word")} that it shares with other works.`,
  ];
  byId("verdict").replaceChildren(
    element("p", { className: "quiet" }, facts.filter(Boolean).join(" · ")),
    element("p", { className: "lead" }, lead),
    element("p", {}, remarks.filter(Boolean).join(" ")),
  );
}

// Genres have no names, so the kind is told by the labelled texts that are nearest.
function kindRemarks({ language, lacking, neighbours }) {
  const { names } = report.details;
  const near = (neighbours[report.method] ?? []).filter(([, author]) => names[author] != null).slice(0, 3);
  return [
    language && `It is in ${languageName(language)}.`,
    near.length && `Of the labelled texts, it is most like ${near.map(([id, author]) => `${names[id]} (${names[author]})`).join(", ")}.`,
    lacking?.length && `The candidates with no text of this kind include ${lacking.join(", ")}.`,
  ];
}

function showComparisons() {
  const { names } = report.details;
  const method = byId("method-choice").value;
  const candidates = (chosenText.candidates[method] ?? []).map(([author, distance]) => ({ author: names[author], distance }));
  byId("candidates").hidden = !candidates.length;
  if (candidates.length) {
    const dots = {
      mode: "markers+text",
      x: candidates.map(({ distance }) => distance),
      y: candidates.map((_, i) => i),
      text: candidates.map(({ distance }) => distance?.toFixed(3) ?? ""),
      textposition: "top center",
      textfont: { size: 11 },
      cliponaxis: false,
      marker: { size: 12, color: candidates.map(({ author }) => colourOf(author)) },
      hovertext: candidates.map(({ author }) => hover(author)),
    };
    showChart("candidates-figure", (width, saving) => [[dots], {
      height: 85 + 32 * candidates.length,
      margin: { l: 10, r: 30, t: 18, b: 50 },
      xaxis: axis(`Distance by ${literal(method)}${method.startsWith("kld") ? ", in bits" : ""}${narrow(width) ? "" : " (smaller is more alike)"}`, { showgrid: false, ticks: "outside", tickcolor: GREY }),
      yaxis: rowAxis(candidates.map(({ author }) => author), lettersBeside(width, saving), { showgrid: true }),
    }], { savedWidth: roomFor(candidates.map(({ author }) => author)) });
  }
  const rows = (chosenText.neighbours[method] ?? []).map(([id, author, distance], i) => [i + 1, names[id], names[author], distance]);
  byId("neighbours").hidden = !rows.length;
  const distance = numberColumn("Distance", 3, (value) => value?.toFixed(3) ?? "");
  showTable("neighbours-table", [column("Rank", 0, number), textColumn("Text", 1), authorColumn("Labelled", 2, "No label"), distance], { rows });
}

// The tokenizer folds these, and a lone mark on an axis is easily missed.
const MARKS = new Map(Object.entries({
  ",": "comma", ".": "full stop", ";": "semicolon", ":": "colon", "!": "exclamation mark", "?": "question mark",
  '"': "quotation mark", "'": "apostrophe", "-": "hyphen", "—": "dash", "(": "opening bracket", ")": "closing bracket",
}));
const VIEW_NAMES = new Map([["characters", "letters"], ["frames", "phrase"], ["marks", "marks"], ["subject", "subject"]]);
function markerName(marker, view) {
  const name = marker === "0" ? "(any number)" : MARKS.has(marker) ? `(${MARKS.get(marker)})` : marker;
  return VIEW_NAMES.has(view) ? `${name}  [${VIEW_NAMES.get(view)}]` : name;
}

function showEvidence(text) {
  byId("evidence").hidden = !text.evidence.length;
  if (!text.evidence.length) return;
  byId("evidence-caption").textContent =
    `The words and marks that most favour ${text.best} over ${text.runner_up} in the whitened method, strongest first. ` +
    "They are a few of many, chosen because they point this way; beware of any that follow the subject. " +
    'Here _ is a space, * is any uncommon word, and among marks "word", "Word" and "WORD" are any word in that case.';
  const markers = text.evidence.map(([marker, , , , view]) => markerName(marker, view));
  const rate = (value) => (value == null ? "" : value.toFixed(value < 10 ? 2 : 1));
  const rival = colourOf(text.runner_up) === colourOf(text.best) ? GREY : colourOf(text.runner_up);
  // Rates differ a thousandfold between markers, so each row has its own scale and shows its figures.
  const bars = [["This text", INK], [text.best, colourOf(text.best)], [text.runner_up, rival]].map(([name, color], i) => ({
    type: "bar",
    orientation: "h",
    xaxis: `x${i ? i + 1 : ""}`,
    y: markers.map((_, row) => row),
    x: text.evidence.map((row) => row[i + 1] / (Math.max(...row.slice(1, 4)) || 1)),
    text: text.evidence.map((row) => rate(row[i + 1])),
    textposition: "outside",
    constraintext: "none",
    cliponaxis: false,
    width: 0.55,
    marker: { color },
    hovertext: text.evidence.map((row, place) => hover(markers[place], `${name}: ${rate(row[i + 1])} per 1,000 words`)),
    heading: name,
  }));
  const panel = (i, width) => ({ domain: [i / 3, (i + 1) / 3 - 0.02], range: [0, narrow(width) ? 2.2 : 1.35], visible: false, fixedrange: true });
  const note = { xref: "paper", yref: "paper", xanchor: "left", showarrow: false, borderpad: 0 };
  showChart("evidence-figure", (width, saving) => [bars, {
    font: { ...FONT, size: narrow(width) ? 11 : FONT.size },
    height: 75 + 27 * markers.length,
    margin: { l: 10, r: 10, t: 34, b: 34 },
    xaxis: panel(0, width),
    xaxis2: panel(1, width),
    xaxis3: panel(2, width),
    yaxis: rowAxis(markers, lettersBeside(width, saving) + 4),
    annotations: [
      ...bars.map(({ heading }, i) => ({ ...note, x: i / 3, y: 1, yanchor: "bottom", yshift: 4, text: `<b>${label(heading, saving ? Infinity : lettersIn(0.19 * width))}</b>` })),
      { ...note, x: 1, xanchor: "right", y: 0, yanchor: "top", yshift: -10, text: "Uses per 1,000 words. Each row has its own scale." },
    ],
  }], { savedWidth: roomFor([text.best, text.runner_up, ...markers], 4) });
}

function showOpinions(text) {
  const { names, methods } = report.details;
  const rows = methods.filter((method) => text.candidates[method]).map((method) => {
    const [first, second] = text.candidates[method].map(([author]) => names[author]);
    const [voted, confidence] = text.votes[method] ?? [];
    return { method, first, second, voted: names[voted], confidence };
  });
  byId("opinions").hidden = !rows.length;
  const strength = { high: "three or more of five", low: "two of five" };
  const vote = (author, { confidence }) => {
    if (author == null) return quiet(confidence ? "No agreement" : "");
    return [authorName(author), quiet(`, ${strength[confidence] ?? confidence}`)];
  };
  showTable(
    "opinions-table",
    [plainColumn("Method", "method"), authorColumn("Nearest author", "first"), authorColumn("Next nearest", "second"), column("Vote of the nearest texts", "voted", vote)],
    { rows },
  );
}
