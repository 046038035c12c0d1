// The bar at the top: search, colour, filter and choice. And what printing changes.

const control = (id) => document.getElementById(id);
const folded = (text) => text.toLowerCase().replace(/(?<=\d),(?=\d{3})/g, ""); // So that 1000 finds "row 1,000".
const searchable = cached((items) => items.names.texts.map(folded));

/** Select the items of that very name or, if there are none, all whose names contain it. */
function search(text) {
  const wanted = folded(text.trim());
  if (!wanted) return clearSelection();
  const matches = (test) => page.items.map((items) => [items, range(items.names.texts.length).filter((item) => test(searchable(items)[item]))]);
  const any = (found) => found.some(([, positions]) => positions.length);
  const exact = matches((name) => name === wanted);
  const found = any(exact) ? exact : matches((name) => name.includes(wanted));
  select(found);
  if (!any(found)) announce("No name matches.");
}

function showSelection() {
  const parts = [...state.selections].filter(([, selected]) => selected.size).map(([items, selected]) => {
    const passes = filterOf(items);
    const hidden = [...selected].filter((item) => !passes(item)).length;
    const names = selected.size > 3 ? counted(selected.size, items.noun) : [...selected].map((item) => itemName(items, item)).join(", ");
    return hidden ? `${names} (${hidden} in a hidden group)` : names;
  });
  announce(parts.length ? `Selected: ${parts.join("; ")}` : "");
  control("selection").hidden = !parts.length;
  control("details").hidden = !figures.some(({ chart }) => state.selections.get(chart.about?.of)?.size);
}

function showGroups() {
  const boxes = (state.grouping?.keys ?? []).map((key, number) => {
    const box = element("input", { type: "checkbox", onchange: () => toggleGroup(number) });
    return element("label", {}, box, key.name);
  });
  control("groups").replaceChildren(...boxes);
  control("groups").parentElement.hidden = !boxes.length;
}

const groupings = page.items.flatMap((items) => items.groupings);
control("colour").append(...groupings.map((grouping) => new Option(grouping.name, "", false, grouping === state.grouping)));
control("colour").parentElement.hidden = !groupings.length;
control("colour").addEventListener("change", ({ target }) => {
  state.grouping = groupings[target.selectedIndex - 1] ?? null;
  showGroups();
  update({ hidden: new Set() });
});
listeners.push(showSelection, () => {
  control("groups").querySelectorAll("input").forEach((box, number) => (box.checked = !state.hidden.has(number)));
});

let typing;
control("search").placeholder = `Find a ${[...new Set(page.items.map(({ noun }) => noun.split(" ").pop()))].join(" or ")}`;
control("search").addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  typing = setTimeout(() => search(target.value), 150);
});
control("choice")?.addEventListener("change", ({ target }) => update({ choice: target.selectedIndex }));
control("only").addEventListener("change", ({ target }) => update({ onlySelected: target.checked }));
control("clear").addEventListener("click", () => {
  control("search").value = "";
  control("only").checked = state.onlySelected = false;
  clearSelection();
});
addEventListener("keydown", (event) => event.key === "Escape" && control("clear").click());

for (const { noun, total, names } of page.items.filter((items) => items.names.positions)) {
  const text = `Of ${counted(total, noun)}, this page holds ${names.texts.length.toLocaleString("en")}: the foremost and an even sample.`;
  control("findings").append(element("p", { className: "caution" }, text));
}

// Figures are drawn in pixels, so for paper they are drawn anew at its width.
for (const [event, printing] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => {
    document.documentElement.classList.toggle("paper", printing);
    update({ printing });
  });
}

document.documentElement.classList.add("live");
showGroups();
update({});
