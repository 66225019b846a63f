// The tables of things to look at in the corpus.

function showChecks() {
  const { suspects, duplicates, shared, notices, rejects, changes } = report.checks;
  const text = textColumn("Text", 0);
  const labelled = authorColumn("Labelled", 1, "No label");
  const sureness = meterColumn("Chance of authorship", 3, (probability, row) => meter(probability, colourOf(row[2])));
  const verdict = (title, named, best) => plainColumn(title, (row) => row[best] && verdictOf(row[named], row[best]));
  showTable("suspects-table", [text, labelled, authorColumn("Reads like", 2, "No one else"), sureness, numberColumn("True texts that fit as badly", 4, percent)], suspects);
  showTable("duplicates-table", [text, labelled, textColumn("Copy of", 2)], duplicates);
  showTable("shared-table", [text, labelled, numberColumn("Words left out", 2), numberColumn("Words counted", 3)], shared);
  showTable("notices-table", [textColumn("File", 0), plainColumn("Problem", 1), plainColumn("Detail", 2)], notices);
  showTable("rejects-table", [plainColumn("File", 0), plainColumn("Reason", 1), plainColumn("Detail", 2)], rejects);
  showTable("changes-table", [text, plainColumn("Change", 1), verdict("Before", 2, 3), verdict("Now", 4, 5)], changes);
}
