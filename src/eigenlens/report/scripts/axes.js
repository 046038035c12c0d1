// A chart's axes in Plotly's terms, and the text for a position on one.

/** Of the positions that have a name, the first from `position` on, and its name. */
function nearestName({ names, origin }, position) {
  const last = names.texts.length - 1;
  let [low, high] = [0, last];
  if (!names.positions) low = high = Math.max(0, Math.min(Math.round(position - origin), last));
  while (low < high) {
    const middle = (low + high) >> 1;
    if (names.positions[middle] < position - origin) low = middle + 1;
    else high = middle;
  }
  return [(names.positions?.[low] ?? low) + origin, names.texts[low]];
}

/** The axis as it is for the item that its chart is about. */
function axisFor(axis, item) {
  if (!axis.order) return axis;
  return { ...axis, names: { texts: Array.from(valuesOf(axis.order, item), (at) => axis.names.texts[at]) } };
}

/** What a tooltip says of a value. */
function readout(axis, value) {
  if (!axis.names) return `${plain(axis.quantity || axis.title)} ${formatted(value)}`;
  const [position, name = ""] = nearestName(axis, value);
  return (Math.abs(position - value) > 0.5 ? "near " : "") + wrapped(name);
}

function held(axis, value) {
  return axis.log ? Math.min(Math.max(value, axis.limits[0]), axis.limits[1]) : value;
}

/** As many of an axis's names as fit in `pixels`, between the ends that are in view. */
function namedTicks(axis, side, ends, pixels) {
  if (!axis.names.texts.length) return { tickvals: [], ticktext: [] };
  const [low, high] = [Math.ceil(Math.min(...ends)), Math.max(...ends)];
  const lines = (name) => (side === "x" ? name.split(/[ T](?=\d\d?:\d\d)/) : [name]); // The hour goes under the date.
  const widest = Math.max(...[low, high].flatMap((end) => lines(nearestName(axis, end)[1])).map((line) => line.length));
  const room = side === "x" ? Math.max(6.5 * Math.min(widest, 28) + 20, pixels / 8) : 12;
  const step = Math.max(1, Math.ceil((high - low) / Math.max(pixels / room, 1)));
  const ticks = new Map();
  for (let at = low + (side === "x" ? step >> 1 : 0); at <= high; at += step) ticks.set(...nearestName(axis, at));
  const ticktext = shortenedApart([...ticks.values()], 28).map((name) => lines(name).map(plain).join("<br>"));
  return { tickvals: [...ticks.keys()], ticktext };
}

/** Names that are too long lose what they all start with, and then their middle unless they would clash. */
function shortenedApart(names, limit) {
  const cut = (name) => (name.length <= limit ? name : `${name.slice(0, limit - 9)}…${name.slice(-8)}`);
  const isApart = (short) => new Set(short).size === new Set(names).size;
  let common = 0;
  while (names.length > 1 && common < names[0].length && names.every((name) => name[common] === names[0][common])) common++;
  const rests = names.map((name) => `…${name.slice(Math.max(common - 6, 0))}`);
  return [names.map(cut), rests.map(cut)].find(isApart) ?? names;
}

function plotlyAxis(axis, side, pixels) {
  const [muted, rule] = [page.palette.muted, page.palette.rule].map(themed);
  const ticks = Object.entries(axis.ticks ?? {});
  const span = axis.limits && Math.abs(axis.limits[1] - axis.limits[0]);
  const reach = axis.limits && Math.max(...axis.limits.map(Math.abs));
  return {
    title: { text: plain(axis.title), standoff: 6, font: { size: 13 } },
    type: axis.log ? "log" : "linear",
    range: axis.limits?.map((end) => (axis.log ? Math.log10(end) : end)),
    automargin: true,
    showgrid: axis.grid,
    gridcolor: rule,
    zeroline: axis.zero,
    zerolinecolor: rule,
    showline: true,
    linecolor: muted,
    ticks: "outside",
    ticklen: 3,
    tickcolor: muted,
    tickangle: 0,
    tickfont: { size: 11, color: muted },
    exponentformat: "e",
    minexponent: 5,
    // In a narrow panel Plotly's five ticks collide, so there is one on either side of 0.
    ...(side === "x" && pixels < 160 && axis.zero && span && { dtick: Number((0.65 * reach).toPrecision(1)) }),
    ...(axis.log && { tickformat: "~g" }),
    minorloglabels: "complete",
    ...(axis.log && axis.limits[1] < 1e4 * axis.limits[0] && { dtick: pixels < 200 ? 1 : "D2" }),
    ...(axis.integer && span < 16 && { dtick: 1 }),
    ...(axis.names && !axis.ticks && namedTicks(axis, side, axis.limits, pixels)),
    ...(axis.ticks && { tickvals: ticks.map(([at]) => Number(at)), ticktext: ticks.map(([, text]) => plain(text)) }),
  };
}
