// The groups of texts without an author.

const NAMED_MEMBERS = 20;

function showGroups() {
  if (!report.groups) return;
  const { rows, note } = report.groups.members;
  const groups = new Map();
  for (const [id, group, size, support] of rows) {
    if (group == null) continue;
    if (!groups.has(group)) groups.set(group, { group, size, support, members: [] });
    groups.get(group).members.push(id);
  }
  const name = (group) => (group == null ? quiet("Like no other") : authorName(nameOf(group), colourOf(group)));
  const members = (_, { members, size }) => {
    const named = members.toSorted(collator.compare).slice(0, NAMED_MEMBERS);
    return [...named.flatMap((id, i) => [i ? ", " : "", textLink(id)]), size > named.length && ` and ${number(size - named.length)} more`];
  };
  showTable(
    "groups-table",
    [
      column("Group", "group", name, "group"),
      numberColumn("Texts", "size"),
      meterColumn("Support", "support", (support, { group }) => meter(support, colourOf(group), percent(support))),
      column("Members", (row) => row.members.join("; "), members, "name"),
    ],
    { rows: [...groups.values()], note },
  );
  showTable("members-table", [textColumn("Text", 0), column("Group", 1, name), numberColumn("Support", 3, percent)], { rows, note });
}
