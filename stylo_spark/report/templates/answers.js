// The tables under the opening sentences.

const reasonColumn = (title, value) => column(title, value, (reason) => (reason ? quiet(sentence(reason)) : ""), "prose");

// Beside "Not named", a bare figure would read as doubt about the refusal, so it says whose chance it is.
const chanceColumn = column("Chance of authorship", "probability", (probability, { author, best }) => [
  meter(probability, colourOf(author)),
  ...(author == null && probability != null ? [" ", quiet("for ", element("bdi", {}, best))] : []),
]);

function showAnswers() {
  const { answers, coauthors, hands } = report;
  const named = ([id, author, best, probability, reason, closed, texts]) => ({ id, author, best, probability, reason, closed, texts });
  const [rows, works] = [answers.rows.map(named), answers.works.rows.map(named)];
  if (!answers.note) rows.sort((a, b) => collator.compare(a.id, b.id));
  const declined = (row) => quiet("Not named", row.best == null || row.probability != null ? "" : ["; nearest is ", element("bdi", {}, row.best)]);
  const verdicts = [
    column(
      "Author",
      (row) => row.author ?? (row.best == null ? "Not named" : `Not named; nearest is ${row.best}`),
      (_, row) => (row.author == null ? declined(row) : authorName(row.author)),
      "name",
    ),
    chanceColumn,
  ];
  if (rows.some((row) => row.closed != null)) verdicts.push(numberColumn("If a candidate wrote it", "closed", chance));
  if ([...rows, ...works].some((row) => row.reason)) {
    verdicts.push(reasonColumn("Why no one is named", "reason"));
  }
  const columns = answers.judged ? verdicts : [authorColumn("Nearest author", "best")];
  showTable("answers-table", [textColumn("Text", "id"), ...columns], { rows, note: answers.note });
  showTable("works-table", [plainColumn("Work", "id"), numberColumn("Texts", "texts"), ...verdicts], { rows: works, note: answers.works.note });

  if (hands) {
    const columns = [
      column("Text", 0, (id) => dividedLink(id, BY_HANDS), "name"),
      numberColumn(hands.given ? "Hands, as given" : "Hands", 1),
      column("Chance of more than one", 2, (probability) => meter(probability, COLOURS[0])),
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
      column("Share of the words", 2, (share, [id, author]) => meter(share, colour(id, author), percent(share))),
      numberColumn("Probably at least", 3, percent),
      numberColumn("Probably at most", 4, percent),
    ],
    coauthors.shares,
  );
}
