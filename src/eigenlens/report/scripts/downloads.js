// Files and the clipboard. Numbers keep every digit, and text stays text in a spreadsheet.

// The rule of io/formulas.py.
const FORMULA = /^(\s*[=+\-@]|[\t\r])/;
const SIGNED_NUMBER = /^[+-](\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?%?$/i;

function field(value, separator) {
  if (typeof value === "number") return Number.isFinite(value) ? String(value) : "";
  const text = FORMULA.test(value) && !SIGNED_NUMBER.test(value) ? `'${value}` : value;
  // Semicolons and tabs are quoted too, since a spreadsheet may split at them and find a formula.
  return /["\r\n\t;]/.test(text) || text.includes(separator) ? `"${text.replaceAll('"', '""')}"` : text;
}

function delimited(rows, separator) {
  return rows.map((row) => `${row.map((value) => field(value, separator)).join(separator)}\r\n`).join("");
}

function save(address, title, suffix) {
  const name = title.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
  element("a", { href: address, download: `${name}.${suffix}` }).click();
}

function saveTable(rows, title) {
  // Excel needs the byte order mark to read UTF-8.
  const address = URL.createObjectURL(new Blob(["\ufeff", delimited(rows, ",")], { type: "text/csv" }));
  save(address, title, "csv");
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

function putOnClipboard(event, rows) {
  event.clipboardData.setData("text/plain", delimited(rows, "\t"));
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** navigator.clipboard is absent from a page that is served without TLS. */
function copyTable(rows) {
  const put = (event) => putOnClipboard(event, rows);
  addEventListener("copy", put, true);
  const isDone = document.execCommand("copy");
  removeEventListener("copy", put, true);
  announce(isDone ? `Copied ${counted(rows.length - 1, "row")}.` : "The browser refused to copy; use CSV.");
}

/** The figure as it is shown, with its note, which on the page stands under it. */
async function saveFigure(plot, chart, format) {
  const { width, height, margin } = plot.layout;
  const text = wrapped(chart.note.replace("\n", " "), Math.floor(width / 6));
  const extra = chart.note ? 15 * text.split("<br>").length + 8 : 0;
  const layout = {
    ...plot.layout,
    margin: { ...margin, b: extra + 48 },
    title: { text, x: 0.5, y: (extra - 2) / (height + extra), yanchor: "top", font: { size: 11 } },
  };
  const size = { width, height: height + extra, scale: format === "png" ? 3 : 1 };
  save(await Plotly.toImage({ data: plot.data, layout }, { format, ...size }), chart.title, format);
}
