// Numbers and names as text. Users' text reaches Plotly only through `plain`.

/** Plotly reads tags, entities, %{fields} and $TeX$ in its text, but not when they are spelled out. */
function plain(text) {
  return text.replace(/[\0-\x1f]/g, " ").replace(/[&<>%$]/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

/** The same in lines, since Plotly wraps nothing. */
function wrapped(text, letters = 40) {
  if (text.length <= letters) return plain(text);
  const line = new RegExp(`\\S.{0,${letters - 1}}(?=\\s|$)|\\S{${letters}}`, "gu");
  return (text.match(line) ?? []).map(plain).join("<br>");
}

/** `form` is as in Python: ".3f", ".2e" or ".4g". The minus is a hyphen, as spreadsheets need. */
function formatted(value, form = ".4g") {
  if (!Number.isFinite(value)) return "";
  const digits = Number(form.slice(1, -1));
  if (form.endsWith("g")) return String(Number(value.toPrecision(digits)));
  const text = form.endsWith("e") ? value.toExponential(digits) : value.toFixed(digits);
  return Number(text) === 0 ? text.replace("-", "") : text;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function itemName(items, item) {
  const name = items.names.texts[item];
  return /^\d*$/.test(name) ? `${items.noun} ${name || (items.names.positions?.[item] ?? item) + 1}` : name;
}

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Say something in the bar, and to a screen reader. */
function announce(text) {
  document.getElementById("status").textContent = text;
}
