// The keyboard in a figure: arrows go from mark to mark, and Enter does what a click would.

const KEY_STEPS = new Map(Object.entries({
  ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, PageDown: 20, PageUp: -20, End: Infinity, Home: -Infinity,
}));
const KEY_HINT = "Arrows, Page Up, Page Down, Home and End move. Enter opens.";

// `downwards`: the stops are rows, which may run out of sight.
function followKeys(id, { stops, visit, downwards }) {
  const [frame, status] = [byId(id).firstChild, byId(id).querySelector("[role=status]")];
  let stop = -1;
  Object.assign(frame, { tabIndex: 0, role: "application", ariaLabel: `Figure with ${plural(stops.length, "mark")}` });
  frame.onfocus = () => (status.textContent = frame.matches(":focus-visible") ? KEY_HINT : "");
  frame.onblur = () => {
    status.textContent = "";
    pointOut(id, -1);
  };
  frame.onkeydown = (event) => {
    if (event.key === "Enter" && stop >= 0) visit(stop);
    if (!KEY_STEPS.has(event.key) || event.altKey || event.metaKey || !stops.length) return;
    event.preventDefault();
    stop = Math.max(0, Math.min(stops.length - 1, stop + KEY_STEPS.get(event.key)));
    status.textContent = `${stops[stop]} (${number(stop + 1)} of ${number(stops.length)})`;
    if (downwards) {
      const row = element("span", { className: "cursor", style: `top: ${(100 * (stop + 0.5)) / stops.length}%` });
      plotOf(id).appendChild(row).scrollIntoView({ block: "nearest" });
      row.remove();
    }
    pointOut(id, stop);
  };
}
