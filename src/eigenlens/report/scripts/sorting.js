// The order of a table's rows by one column. Text that is all numbers or dates sorts as those.

const collator = new Intl.Collator("en", { numeric: true });
const NUMERIC_DATE = /^(\d\d?)[./-](\d\d?)[./-](\d{4}|\d\d)(?:[ T,]+(\d\d?)[:.](\d\d)(?::([\d.]+))? ?([ap]m)?)?$/i;
const NAMED_DATE = /\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W.*\d\d$|^\d\d? \w{3,9} \d{4}/i;

function asDates(texts) {
  const parts = texts.map((text) => NUMERIC_DATE.exec(text));
  if (!parts.every((each, at) => each || !texts[at])) return null;
  const [dayFirst, monthFirst] = [1, 2].map((day) =>
    parts.map((each) => {
      if (!each || each[3 - day] > 12) return NaN;
      const hour = each[7] ? (each[4] % 12) + 12 * /p/i.test(each[7]) : (each[4] ?? 0);
      const year = Number(each[3]) + (each[3] < 69 ? 2000 : 0); // As POSIX reads two digits.
      return Date.UTC(year, each[3 - day] - 1, each[day], hour, each[5] ?? 0) + 1000 * (each[6] ?? 0);
    }),
  );
  // Where both readings are possible, the true one most likely has the rows in order.
  const faults = (times) => times.reduce((sum, time, at) => sum + (isNaN(time) ? times.length : time < times[at - 1]), 0);
  return faults(monthFirst) < faults(dayFirst) ? monthFirst : dayFirst;
}

/** A number for each text, with NaN for a blank. */
function textKeys(texts) {
  const all = (read) => {
    const keys = texts.map((text) => (text.trim() ? read(text) : NaN));
    return keys.every((key, at) => !isNaN(key) || !texts[at].trim()) ? keys : null;
  };
  const keys =
    all((text) => Number(text.replace(",", "."))) ??
    asDates(texts) ??
    all((text) => (NAMED_DATE.test(text) ? Date.parse(text) : NaN));
  if (keys) return keys;
  const ranks = new Map([...new Set(texts)].sort(collator.compare).map((text, rank) => [text, rank]));
  return texts.map((text) => (text ? ranks.get(text) : NaN));
}

const sortKeys = cached((column) => {
  if (column.order ?? column.numbers) return column.order ?? column.numbers;
  if (column.names) return textKeys(column.names.texts);
  const keys = textKeys(column.groups.levels);
  return Array.from(column.groups.codes, (code) => keys[code] ?? NaN);
});

/** Blanks come last in either direction. */
function sortedRows(column, ascending) {
  const [keys, sign] = [sortKeys(column), ascending ? 1 : -1];
  return range(keys.length).sort((a, b) => isNaN(keys[a]) - isNaN(keys[b]) || sign * (keys[a] - keys[b]) || 0);
}
