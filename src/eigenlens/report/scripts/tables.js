// A table on the page. It holds every row, and shows more of them as the reader scrolls.

const ALL_AT_ONCE = 500;
const MORE_ROWS = 100;

function cellValue({ numbers, names, groups }, row) {
  return numbers ? numbers[row] : names ? names.texts[row] : (groups.levels[groups.codes[row]] ?? "");
}

class Table {
  constructor(node, data) {
    const [first] = data.columns;
    Object.assign(this, data, { node, box: node.querySelector(".scroll"), body: node.querySelector("tbody"), inputs: [] });
    this.order = data.order ?? range(first.names.texts.length);
    node.querySelectorAll("thead th").forEach((heading, at) => {
      heading.addEventListener("click", () => this.sortBy(heading, this.columns[at]));
    });
    node.querySelector("[data-do=save]").addEventListener("click", () => saveTable(this.cells(this.rows), this.title));
    node.querySelector("[data-do=copy]").addEventListener("click", () => copyTable(this.cells(this.rows)));
    node.addEventListener("toggle", () => this.draw());
    this.box.addEventListener("scroll", () => {
      if (this.box.scrollTop + 2 * this.box.clientHeight > this.box.scrollHeight) this.extend(MORE_ROWS);
    });
    this.body.addEventListener("click", (event) => getSelection().isCollapsed && this.choose(event));
    this.box.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** The items that a row stands for. */
  itemsOf(row) {
    if (!this.spans) return [row];
    return range(this.spans[1][row] - this.spans[0][row] + 1).map((step) => this.spans[0][row] + step);
  }

  isSelected(row) {
    const selected = state.selections.get(this.of);
    return selected?.size > 0 && (this.spans ? this.itemsOf(row).some((item) => selected.has(item)) : selected.has(row));
  }

  /** What was selected elsewhere comes first. A click in the table itself moves nothing. */
  draw(origin) {
    const inputs = [this.order, state.selections.get(this.of), state.hidden, state.onlySelected];
    if (this.node.open === false || inputs.every((input, at) => input === this.inputs[at])) return;
    this.inputs = inputs;
    if (origin === this && !state.onlySelected) {
      for (const line of this.body.rows) line.ariaSelected = this.isSelected(this.rows[line.sectionRowIndex]);
      return;
    }
    const passes = filterOf(this.of);
    const [first, rest] = [[], []];
    for (const row of this.order) {
      if (this.spans ? this.itemsOf(row).some(passes) : passes(row)) (this.isSelected(row) ? first : rest).push(row);
    }
    this.rows = first.concat(rest);
    this.body.replaceChildren();
    this.extend(this.rows.length <= ALL_AT_ONCE ? ALL_AT_ONCE : MORE_ROWS);
    this.box.scrollTop = 0;
  }

  extend(count) {
    const start = this.body.rows.length;
    for (const row of this.rows.slice(start, start + count)) {
      const cells = this.columns.map((column, at) => {
        const value = cellValue(column, row);
        const textContent = column.numbers ? formatted(value, column.form) : value;
        return element(at ? "td" : "th", { textContent, className: column.numbers ? "" : "text", scope: "row" });
      });
      this.body.append(element("tr", { tabIndex: -1, ariaSelected: this.of ? this.isSelected(row) : null }, ...cells));
    }
    const [shown, passing, total] = [this.body.rows.length, this.rows.length, this.order.length];
    const parts = [passing < total ? `${passing.toLocaleString("en")} of ${counted(total, "row")}` : counted(total, "row")];
    if (shown < passing) parts.push(`the first ${shown.toLocaleString("en")} shown`);
    if (this.box.scrollWidth > this.box.clientWidth + 16) parts.push("more columns to the right");
    this.node.querySelector(".count").textContent = parts.join("; ");
  }

  /** At first names go from A, and numbers from the largest. */
  sortBy(heading, column) {
    const ascending = heading.ariaSort ? heading.ariaSort === "descending" : !column.numbers;
    for (const each of heading.parentElement.cells) each.ariaSort = null;
    heading.ariaSort = ascending ? "ascending" : "descending";
    this.order = sortedRows(column, ascending);
    this.draw();
  }

  choose(event) {
    const line = event.target.closest("tbody tr");
    if (line && this.of) click(this.of, this.itemsOf(this.rows[line.sectionRowIndex]), event, this);
  }

  onKey(event) {
    const line = event.target.closest("tbody tr");
    if (event.key === "ArrowDown") (line ? line.nextElementSibling : this.body.rows[0])?.focus();
    else if (event.key === "ArrowUp" && line) (line.previousElementSibling ?? this.box).focus();
    else if ([" ", "Enter"].includes(event.key) && line) this.choose(event);
    else return;
    event.preventDefault();
  }

  /** The headings, and then some rows' values. */
  cells(rows) {
    return [this.columns.map(({ heading }) => heading), ...rows.map((row) => this.columns.map((column) => cellValue(column, row)))];
  }

  /** The values behind the cells that the reader has highlighted. */
  highlighted(selection) {
    const lines = [...this.body.parentElement.rows];
    const values = this.cells(this.rows.slice(0, lines.length - 1));
    const within = lines.map((line, at) => values[at].filter((_, column) => selection.containsNode(line.cells[column], true)));
    return within.filter((row) => row.length);
  }
}

const tables = [...document.querySelectorAll(".table")].map((node, at) => new Table(node, page.tables[at]));
listeners.push((origin) => tables.forEach((table) => table.draw(origin)));

// Copying by hand gives full precision too, unless more than one table's worth is highlighted.
addEventListener("copy", (event) => {
  const selection = getSelection();
  const touched = tables.filter((table) => table.rows && table.node.open !== false && selection.containsNode(table.box, true));
  const isOwn = touched.length === 1 && touched[0].node.contains(selection.anchorNode);
  const rows = isOwn && !selection.isCollapsed ? touched[0].highlighted(selection) : [];
  if (rows.length) putOnClipboard(event, rows);
});
