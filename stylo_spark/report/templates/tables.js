// Tables that sort, filter, page, print and save as CSV.

const PAGE_ROWS = 20;
const FILTER_FROM_ROWS = 11;
const STACKED_FROM_COLUMNS = 4; // on a phone
const EVERY_ROW = ["All", () => true];
const tableDrawers = new Map();
onPrinting(() => tableDrawers.forEach((draw) => draw()));

// A column has a title, the value that is sorted and saved, and how a row is shown.
const column = (title, value, show, className = "") => {
  const valueOf = typeof value === "function" ? value : (row) => row[value];
  return { title, className, value: valueOf, show: (row) => show(valueOf(row), row) };
};
const plainColumn = (title, value) => column(title, value, (text) => text ?? "", "name");
const numberColumn = (title, value, show = number) => column(title, value, show, "number");
const meterColumn = (title, value, show) => ({ ...column(title, value, show), firstDirection: -1 });
const textColumn = (title, value) => column(title, value, textLink, "name");
const authorColumn = (title, value, none = "") =>
  column(title, value, (author) => (author == null ? quiet(none) : authorName(author)), "name");

// The style sheet shows the title in a phone's cards, and on paper, where a button would not repeat on each page.
function cell(tag, { title, className }, content) {
  const node = element(tag, { className, ...(tag === "th" && { scope: "col" }) }, content);
  node.dataset.title = title;
  return node;
}

// `kinds` are [name, test]: the sets of rows that the reader can choose among. The first is shown at first.
function showTable(id, columns, { rows, note, kinds = [EVERY_ROW] }) {
  if (!byId(id)) return;
  const state = { page: 0, sorted: null, direction: 1 };
  const body = element("tbody");
  const status = element("span", { role: "status" });
  const update = (change) => () => {
    change();
    draw();
  };
  const filter = element("input", {
    type: "search",
    placeholder: "Filter rows",
    ariaLabel: "Filter rows",
    hidden: rows.length < FILTER_FROM_ROWS,
    oninput: update(() => (state.page = 0)),
  });
  const sets = kinds.map(([, test]) => rows.filter(test));
  const options = kinds.map(([name], i) => new Option(`${name} (${number(sets[i].length)})`, i));
  const kind = element("select", { onchange: update(() => (state.page = 0)) }, options);
  const choice = element("label", { hidden: sets.every((set) => !set.length || set.length === rows.length) }, "Show", kind);
  // Not `disabled`, which would throw the keyboard's focus off the button.
  const turner = (name, pages) =>
    element("button", { type: "button", onclick: ({ target }) => target.ariaDisabled !== "true" && update(() => (state.page += pages))() }, name);
  const [back, next] = [turner("Previous", -1), turner("Next", 1)];
  const heads = columns.map((each) => {
    const onclick = update(() =>
      Object.assign(state, { page: 0, direction: state.sorted === each ? -state.direction : (each.firstDirection ?? 1), sorted: each }),
    );
    const button = element("button", { type: "button", onclick }, each.title);
    return cell("th", each, button);
  });

  const cells = (row) =>
    columns.map((each) => {
      const content = element("div", {}, each.show(row));
      return cell("td", each, content.textContent && content);
    });
  // The filter reads what is shown and the row's kind, and not the numbers behind them.
  const words = new Map();
  function wordsOf(row) {
    if (!words.has(row)) {
      const names = kinds.slice(1).filter(([, test]) => test(row)).map(([name]) => name);
      words.set(row, searchable([...cells(row).map((node) => node.textContent), ...names].join("\n")));
    }
    return words.get(row);
  }

  function selected() {
    const kept = matching(sets[kind.value], wordsOf, filter.value);
    if (!state.sorted) return kept;
    return kept.sort((first, second) => {
      const [a, b] = [first, second].map(state.sorted.value);
      if (a == null || b == null) return (a == null) - (b == null);
      return state.direction * (typeof a === "number" ? a - b : collator.compare(a, b));
    });
  }

  function draw() {
    const kept = selected();
    const all = printing && printed() !== "short";
    const start = all ? 0 : state.page * PAGE_ROWS;
    const shown = all ? kept : kept.slice(start, start + PAGE_ROWS);
    body.replaceChildren(...shown.map((row) => element("tr", {}, cells(row))));
    heads.forEach((head, i) => {
      head.ariaSort = columns[i] !== state.sorted ? null : state.direction > 0 ? "ascending" : "descending";
    });
    back.hidden = next.hidden = shown.length === kept.length;
    back.ariaDisabled = !start;
    next.ariaDisabled = start + PAGE_ROWS >= kept.length;
    if (!back.hidden) {
      status.textContent = `${number(start + 1)}–${number(start + shown.length)} of ${number(kept.length)}`;
    } else {
      status.textContent = filter.value ? `${number(kept.length)} of ${plural(sets[kind.value].length, "row")}` : "";
    }
  }

  const exported = () => [columns.map((each) => each.title), ...selected().map((row) => columns.map((each) => each.value(row)))];
  const saving = saveButton("Save as CSV", () => saveCsv(id.replace(/-table$/, ""), exported()));
  const className = columns.length >= STACKED_FROM_COLUMNS ? "stacked" : "";
  byId(id).replaceChildren(
    note ? element("p", { className: "sampled" }, note) : "",
    element("div", { className: "controls filters", hidden: choice.hidden && filter.hidden }, choice, filter),
    element("div", { className: "rows" }, element("table", { className }, element("thead", {}, element("tr", {}, heads)), body)),
    element("div", { className: "tools" }, back, next, status, saving),
  );
  tableDrawers.set(id, draw);
  draw();
}

// The byte-order mark is for Excel, and the apostrophe keeps a spreadsheet from running text as a formula.
function saveCsv(name, rows) {
  const field = (value) =>
    typeof value === "string" ? `"${value.replace(/^(?=\s*[=+\-@])/, "'").replaceAll('"', '""')}"` : (value ?? "");
  save(`${name}.csv`, "text/csv", "\ufeff" + rows.map((row) => row.map(field).join(",") + "\r\n").join(""));
}
