// The address holds the reader's place and choices, as in #accuracy&text=51.txt, so a reload or a link restores them.

// By section: a function that shows the text of that name, and says whether there is one.
const followers = new Map();
const choices = new Map();

const address = () => new URLSearchParams(location.hash.slice(1));
const asked = (section) => address().get(section);

function link(text, section, choice) {
  const href = `#${new URLSearchParams([[section, choice]])}`;
  // The browser tells of a click only if the address changes.
  return element("a", { href, onclick: () => void (location.hash === href && followAddress()) }, text);
}

function remember(section, choice) {
  if (choice != null) {
    choices.set(section, choice);
    byId(`${section}-missing`).textContent = "";
  }
  const parts = new Map([[section, ""], ...choices]);
  const hash = String(new URLSearchParams([...parts])).replace(/=(?=&|$)/, "");
  history.replaceState(null, "", Object.assign(new URL(location), { hash }));
}

function followAddress() {
  const given = address();
  for (const [section, choice] of given) {
    if (!choice || !followers.has(section)) continue;
    const found = followers.get(section)(choice);
    byId(`${section}-missing`).textContent = found ? "" : `The address asks for ${choice}, which this page does not show in detail.`;
    if (found) choices.set(section, choice);
  }
  const [section] = given.keys();
  if (!byId(section)) return;
  // The keyboard goes on from where the reader is taken.
  Object.assign(byId(section), { tabIndex: -1 }).focus({ preventScroll: true });
  byId(section).scrollIntoView();
  remember(section);
}
