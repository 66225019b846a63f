// The tables under the opening sentences.

const reasonColumn = (title, value) => column(title, value, (reason) => (reason ? quiet(sentence(reason)) : ""), "prose");

// Beside "Declined", a bare figure would read as doubt about the refusal, so it says whose chance it is.
const chanceColumn = meterColumn("Chance of authorship", "probability", (probability, { author, best }) => [
  meter(probability, colourOf(author)),
  ...(author == null && probability != null ? [" ", quiet("for ", element("bdi", {}, best))] : []),
]);

const isNamed = ({ author }) => author != null;
const isSuspect = ({ suspect }) => suspect === true;
const NAMED_OR_NOT = [["Named", isNamed], ["Declined", (row) => !isNamed(row)]];
const namedFirst = (a, b) => isNamed(b) - isNamed(a) || collator.compare(a.id, b.id);
const verdictOf = (author, best) => author ?? (best == null ? "Declined" : `Declined; nearest is ${best}`);

const languageNames = new Intl.DisplayNames("en", { type: "language" });
const languageName = (code) => code && languageNames.of(code);

function showAnswers() {
  const { answers, checks, coauthors, hands } = report;
  const named = ([id, author, best, probability, reason, closed, texts]) => ({ id, author, best, probability, reason, closed, texts });
  const [rows, works] = [answers, answers.works].map((each) => each.rows.map(named).sort(namedFirst));
  const suspects = checks.suspects.rows.map(([id, label, author, probability]) => ({ id, label, author, probability, suspect: true }));
  const labelled = ({ label }) => label != null && quiet("; labelled ", element("bdi", {}, label));
  const declined = (row) => quiet("Declined", row.best == null || row.probability != null ? "" : ["; nearest is ", element("bdi", {}, row.best)]);
  const verdicts = [
    column(
      "Author",
      (row) => verdictOf(row.author, row.best),
      (_, row) => (row.author == null ? [declined(row), labelled(row)] : [authorName(row.author), labelled(row)]),
      "name",
    ),
    chanceColumn,
  ];
  if (rows.some((row) => row.closed != null)) verdicts.push(numberColumn("If a candidate wrote it", "closed", chance));
  if ([...rows, ...works].some((row) => row.reason)) {
    verdicts.push(reasonColumn("Why no one is named", "reason"));
  }
  const columns = answers.judged ? verdicts : [authorColumn("Nearest author", "best")];
  const questioned = [["Questioned texts", () => true], ...NAMED_OR_NOT].map(([name, test]) => [name, (row) => !isSuspect(row) && test(row)]);
  const kinds = answers.judged ? [...questioned, ["Suspect labels", isSuspect]] : undefined;
  showTable("answers-table", [textColumn("Text", "id"), ...columns], { rows: [...rows, ...suspects], note: answers.note, kinds });
  showTable("works-table", [plainColumn("Work", "id"), numberColumn("Texts", "texts"), ...verdicts], {
    rows: works,
    note: answers.works.note,
    kinds: [EVERY_ROW, ...NAMED_OR_NOT],
  });
  const sureness = meterColumn("Chance of one person", 2, (probability) => meter(probability, COLOURS[0]));
  showTable("links-table", [authorColumn("Author", 0), authorColumn("Other author", 1), sureness, plainColumn("Finding", 3)], report.links);
  const about = [plainColumn("Most like the texts of", 2), plainColumn("Candidates with none", 3)];
  showTable("kinds-table", [plainColumn("Language", ([code]) => languageName(code)), numberColumn("Texts", 1), ...about], answers.kinds);

  if (hands) {
    const columns = [
      column("Text", 0, (id) => dividedLink(id, BY_HANDS), "name"),
      numberColumn(hands.given ? "Hands, as given" : "Hands", 1),
      meterColumn("Chance of more than one", 2, (probability) => meter(probability, COLOURS[0])),
    ];
    showTable("hands-table", hands.counts.rows.some((row) => row[3]) ? [...columns, reasonColumn("Note", 3)] : columns, hands.counts);
  }

  if (!coauthors) return;
  const colour = (id, author) => (divided.has(id) ? coauthorColours(divided.get(id))(author) : GREY);
  showTable(
    "shares-table",
    [
      column("Text", 0, (id) => dividedLink(id), "name"),
      column("Author", 1, (author, [id]) => authorName(author, colour(id, author)), "name"),
      meterColumn("Share of the words", 2, (share, [id, author]) => meter(share, colour(id, author), percent(share))),
      numberColumn("Probably at least", 3, percent),
      numberColumn("Probably at most", 4, percent),
    ],
    coauthors.shares,
  );
}
