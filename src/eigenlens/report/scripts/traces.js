// Each kind of mark as Plotly's traces, shapes and annotations.
//
// A drawer gets the mark, and `at`: its panel's axes and the item that the chart is about. A trace's
// `link` gives the item behind each of its points.

const PIXELS = 1.4; // In a typographic point.
const LAYERS = 8; // Groups take turns, or among many points the last would cover all the others.
const hasWebGL = cached(() => Boolean(element("canvas").getContext("webgl")));
const tooltipNames = cached((items) => items.names.texts.map((_, item) => wrapped(itemName(items, item))));

/** A panel's marks, with those of the groups that are shown. */
function marksOf(panel) {
  return panel.marks.flatMap((mark) => {
    if (mark.kind !== "OfGroup") return [mark];
    return mark.grouping === state.grouping && !state.hidden.has(mark.key) ? mark.marks : [];
  });
}

function isCrowded(panel) {
  return panel.marks.some((mark) => mark.kind === "Points" && mark.x.length > page.crowd);
}

/** Where some entries of a mark lie, and what their tooltips say. */
function placed(mark, at, [x, y], entries, prefix = "") {
  const items = mark.of && entries.map((entry) => mark.items?.[entry] ?? entry);
  const names = mark.of && tooltipNames(mark.of);
  const parts = mark.of ? [(_, index) => `<b>${names[items[index]]}</b>`] : [];
  const fields = [];
  for (const [side, values] of Object.entries({ x, y })) {
    const axis = at[side];
    if (side === "x" && mark.texts) parts.push((entry) => plain(mark.texts[entry]));
    // Plotly words a plain number itself, when it is needed: that spares a crowd a second.
    else if (!axis.names && !axis.log) fields.push(`${plain(axis.quantity || axis.title)} %{${side}:.4~g}`);
    else if (!axis.names || !(mark.of && (mark.kind === "Bars" || axis.names === mark.of.names))) {
      parts.push((entry) => readout(axis, values[entry]));
    }
  }
  for (const [name, values] of Object.entries(mark.notes ?? {})) parts.push((entry) => `${name} ${formatted(values[entry])}`);
  return {
    x: Float64Array.from(entries, (entry) => held(at.x, x[entry])),
    y: Float64Array.from(entries, (entry) => held(at.y, y[entry])),
    hovertext: entries.map((entry, index) => parts.map((part) => part(entry, index)).join("<br>")),
    hovertemplate: `${[parts.length && "%{hovertext}", prefix, ...fields].filter(Boolean).join("<br>")}<extra></extra>`,
    link: mark.of && { of: mark.of, items },
  };
}

/** Points are split by their group and their flag, which a trace then states once. */
function pointTraces(mark, at) {
  const [grouping, passes] = [groupingOf(mark.of), filterOf(mark.of)];
  const { hollow, crossed } = mark.of ?? {};
  const layers = grouping && mark.x.length > page.crowd / 10 ? LAYERS : 1;
  const parts = [];
  mark.x.forEach((_, entry) => {
    const item = mark.items?.[entry] ?? entry;
    const flag = crossed?.mask[item] ? 2 : hollow?.mask[item] ? 1 : 0;
    const style = ((entry % layers) * (grouping?.keys.length ?? 1) + (grouping?.key_of[item] ?? 0)) * 3 + flag;
    if (passes(item)) (parts[style] ??= []).push(entry);
  });
  return parts.flatMap((entries, style) => {
    const key = grouping?.keys[Math.floor(style / 3) % grouping.keys.length];
    const flag = [null, hollow, crossed][style % 3];
    const shape = key?.marker ?? "circle";
    const sizes = mark.size.length ? entries.map((entry) => PIXELS * mark.size[entry]) : PIXELS * (mark.size || 6);
    const marker = {
      symbol: [shape, `${shape}-open`, "x"][style % 3],
      color: themed(key?.colour ?? mark.colour),
      size: sizes,
      opacity: mark.size === 0 ? 0 : mark.opacity,
      line: { width: style % 3 === 1 ? 1.2 : 0 },
      // Without WebGL, an even sample of those in view, in which no group is too small to see.
      maxdisplayed: Math.ceil(page.crowd * Math.max(entries.length / mark.x.length, 0.02)),
    };
    const prefix = [key?.name, flag?.name].filter(Boolean).map(plain).join(", ");
    const unselected = { marker: { opacity: marker.opacity / 4 } };
    return { type: at.type, mode: "markers", marker, unselected, ...placed(mark, at, [mark.x, mark.y], entries, prefix) };
  });
}

/** Traces without points, so that the legend lists hidden groups too, and at a legible size. */
function legendTraces(items) {
  const entry = (name, symbol, colour) => ({
    x: [null], y: [null], mode: "markers", name: plain(name), showlegend: true,
    marker: { symbol, color: themed(colour), size: 9 },
  });
  const groups = (groupingOf(items)?.keys ?? []).map((key, number) => ({
    ...entry(key.name, key.marker, key.colour), meta: number, visible: state.hidden.has(number) ? "legendonly" : true,
  }));
  const flags = [[items.hollow, "circle-open"], [items.crossed, "x"]].filter(([flag]) => flag);
  return [...groups, ...flags.map(([flag, symbol]) => entry(flag.name, symbol, page.palette.muted))];
}

function lineTrace(mark, at) {
  const y = valuesOf(mark.y, at.item);
  return {
    // As SVG, a long line is cut to what its pixels show. WebGL draws it all, which without a GPU takes minutes.
    type: mark.is_guide ? at.type : "scatter",
    mode: mark.dots ? "lines+markers" : "lines",
    line: { color: themed(mark.colour), width: PIXELS * mark.width, dash: mark.dash },
    marker: { size: 5 },
    ...(mark.is_guide
      ? { x: mark.x, y, hoverinfo: "skip" }
      : placed(mark, at, [mark.x, y], range(y.length), plain(mark.name))),
  };
}

function barTrace(mark, at) {
  const lengths = valuesOf(mark.lengths, at.item);
  const [from, to] = [0, 1].map((end) => mark.intervals?.map((ends) => ends[end]));
  const errors = from && {
    array: to.map((end, entry) => end - lengths[entry]),
    arrayminus: from.map((end, entry) => lengths[entry] - end),
    color: themed(page.palette.ink), thickness: 1.2, width: 0,
  };
  const notes = from && { from, to };
  return {
    type: "bar",
    orientation: mark.horizontal ? "h" : "v",
    width: 0.7,
    marker: { color: themed(mark.colour), line: { width: 0 } },
    [mark.horizontal ? "error_x" : "error_y"]: errors,
    text: mark.form && !errors ? Array.from(lengths, (length) => formatted(length, mark.form)) : undefined,
    textposition: "outside",
    textangle: 0,
    textfont: { size: 11 },
    constraintext: mark.horizontal ? "none" : "both",
    cliponaxis: false,
    ...placed({ ...mark, notes }, at, mark.horizontal ? [lengths, mark.at] : [mark.at, lengths], range(lengths.length)),
  };
}

function centres(edges) {
  return Array.from(edges.subarray(1), (edge, at) => (edge + edges[at]) / 2);
}

function heatTrace(mark, at) {
  const across = centres(mark.x).map((x) => readout(at.x, x));
  const [bottom, top] = at.domain;
  return {
    type: "heatmap",
    x: mark.x,
    y: mark.y,
    z: mark.values,
    colorscale: mark.colours,
    zmin: mark.limits[0],
    zmax: mark.limits[1],
    hoverongaps: false,
    hovertext: mark.values.map(() => across),
    customdata: centres(mark.y).map((y) => Array(across.length).fill(readout(at.y, y))),
    hovertemplate: `%{customdata}<br>%{hovertext}<br>${plain(mark.quantity)} %{z:.4~g}<extra></extra>`,
    colorbar: {
      x: at.right, y: bottom, yanchor: "bottom", len: top - bottom, xpad: 5, ypad: 0, thickness: 8,
      outlinewidth: 0, nticks: 4, exponentformat: "e", tickfont: { size: 11 },
    },
    link: mark.of && { of: mark.of, cells: mark.items },
  };
}

const TRACES = {
  Points: pointTraces,
  Line: lineTrace,
  Bars: barTrace,
  Heat: heatTrace,
  Area: ({ x, y, colour, opacity }) => ({
    x, y, opacity, mode: "none", fill: "toself", fillcolor: themed(colour), hoverinfo: "skip",
  }),
};

const SHAPES = {
  Rule: ({ axis, at: value, colour }, at) => {
    const other = axis === "x" ? "y" : "x";
    return {
      type: "line",
      line: { color: themed(colour), width: 1.2, dash: "5px,4px" },
      [`${axis}0`]: value, [`${axis}1`]: value, [`${axis}ref`]: axis + at.id,
      [`${other}0`]: 0, [`${other}1`]: 1, [`${other}ref`]: `${other}${at.id} domain`,
    };
  },
  Spans: ({ starts, ends, colour }, at) => ({
    type: "path",
    path: Array.from(starts, (start, each) => `M${start},0H${ends[each]}V1H${start}Z`).join(""),
    xref: `x${at.id}`, yref: `y${at.id} domain`, layer: "below",
    fillcolor: themed(colour), opacity: 0.22, line: { width: 0 },
  }),
};
