// The charts and tables that page_data.py wrote, with their arrays decoded and shared.

const ARRAY_TYPES = { f8: Float64Array, f4: Float32Array, i4: Int32Array, i1: Int8Array };

function decodedArray({ type, shape, data }) {
  const text = atob(data);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  const flat = new ARRAY_TYPES[type](bytes.buffer);
  const [rows, width] = shape;
  return shape.length < 2 ? flat : range(rows).map((row) => flat.subarray(row * width, (row + 1) * width));
}

function readPage() {
  const { content, shared } = JSON.parse(document.getElementById("data").textContent);
  const linked = (value) => {
    if (value === null || typeof value !== "object") return value;
    if (typeof value.$ === "number") return shared[value.$];
    if (value.kind === "Array") return decodedArray(value);
    if (Array.isArray(value)) return typeof value[0] === "string" ? value : value.map(linked);
    return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, linked(each)]));
  };
  shared.forEach((value, at) => (shared[at] = linked(value)));
  return { ...linked(content), items: shared.filter((each) => each.kind === "Items") };
}

function range(count) {
  return Array.from({ length: count }, (_, at) => at);
}

/** A function of one object that remembers its results. */
function cached(compute) {
  const results = new WeakMap();
  return (key) => results.get(key) ?? results.set(key, compute(key)).get(key);
}

/** A mark's array, which for a Lookup is that of `item`: empty if the page does not hold it. */
function valuesOf(source, item) {
  if (source.kind !== "Lookup") return source;
  const row = source.rows[source.items.indexOf(item)];
  if (!row || !source.basis) return row ?? [];
  return source.basis[0].map((_, at) => row.reduce((sum, weight, j) => sum + weight * source.basis[j][at], 0));
}

const page = readPage();
