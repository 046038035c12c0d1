// What the reader has chosen. Figures and tables listen, which is all that links them.

const darkScreen = matchMedia("screen and (prefers-color-scheme: dark)");
const listeners = [];
const state = {
  choice: 0,
  selections: new Map(page.items.map((items) => [items, new Set()])),
  grouping: page.items.find((items) => items.coloured_by)?.coloured_by ?? null,
  hidden: new Set(), // Keys of the grouping.
  onlySelected: false,
  printing: false,
};

/** Sets are replaced and never changed, so that a listener sees what is new by identity. */
function update(changes, origin) {
  Object.assign(state, changes);
  for (const listener of listeners) listener(origin);
}

/** `chosen` pairs some of the page's items with the positions to select. */
function select(chosen, origin) {
  for (const [items, positions] of chosen) state.selections.set(items, new Set(positions));
  update({}, origin);
}

function clearSelection() {
  select(page.items.map((items) => [items, []]));
}

/** A plain click selects only these, or nothing if they were selected. With a modifier it adds. */
function click(items, positions, event, origin) {
  const before = state.selections.get(items);
  const adds = event.shiftKey || event.ctrlKey || event.metaKey;
  const undoes = positions.every((each) => before.has(each)) && (adds || before.size === positions.length);
  const after = new Set(adds ? before : []);
  for (const each of positions) after[undoes ? "delete" : "add"](each);
  select([[items, after]], origin);
}

function toggleGroup(key) {
  const hidden = new Set(state.hidden);
  if (!hidden.delete(key)) hidden.add(key);
  update({ hidden });
}

function groupingOf(items) {
  return items?.groupings.includes(state.grouping) ? state.grouping : null;
}

/** A test of whether an item passes the filters. */
function filterOf(items) {
  const grouping = groupingOf(items);
  const selected = state.onlySelected && state.selections.get(items);
  return (item) => !(grouping && state.hidden.has(grouping.key_of[item])) && (!selected?.size || selected.has(item));
}

function isDark() {
  return darkScreen.matches && !state.printing;
}

function themed(colour) {
  return (isDark() && page.on_dark[colour]) || colour;
}
