// What lies over a drawn figure: titles, arrows, the selected items, and names where they have room.
// Plotly places no labels, so they go to the nearest free spot, anew after each zoom.

const MOST_MARKED = 12; // A larger selection is shown by fading the other points.
const DIRECTIONS = range(8).map((step) => [Math.cos((step * Math.PI) / 4), Math.sin((step * Math.PI) / 4)]);
const GAPS = [6, 11, 20, 32]; // Pixels.
const ruler = element("canvas").getContext("2d");

/** The items of a mark that pass `wanted`, with their places. */
function spotsOf(mark, wanted) {
  if (mark.kind === "Heat") {
    const [x, y] = [centres(mark.x), centres(mark.y)];
    const inRow = (items, row) => Array.from(items, (item, column) => [item, x[column], y[row]]);
    return mark.items[0].length ? mark.items.flatMap(inRow).filter(([item]) => wanted(item)) : [];
  }
  const [x, y] = mark.kind !== "Bars" ? [mark.x, mark.y] : mark.horizontal ? [mark.lengths, mark.at] : [mark.at, mark.lengths];
  const spots = [];
  x.forEach((_, entry) => {
    const item = mark.items?.[entry] ?? entry;
    if (wanted(item)) spots.push([item, x[entry], y[entry], entry]);
  });
  return spots;
}

/** The labels that a panel would like to show, the selected items first. */
function wishes(marks) {
  const marked = new Map(page.items.map((items) => [items, new Set()]));
  const found = [];
  for (const mark of marks.filter((each) => each.of && !["Labels", "Bars"].includes(each.kind))) {
    const [selected, passes, done] = [state.selections.get(mark.of), filterOf(mark.of), marked.get(mark.of)];
    if (!selected.size || selected.size > MOST_MARKED) continue;
    for (const [item, x, y] of spotsOf(mark, (each) => selected.has(each) && passes(each) && !done.has(each))) {
      done.add(item);
      found.push({ x, y, text: itemName(mark.of, item), colour: page.palette.ink, size: 9, bold: true, isSelected: true });
    }
  }
  for (const mark of marks.filter((each) => each.kind === "Labels").sort((a, b) => b.size - a.size)) {
    const passes = filterOf(mark.of);
    for (const [, x, y, entry] of spotsOf(mark, (item) => passes(item) && !marked.get(mark.of)?.has(item))) {
      found.push({ ...mark, x, y, text: mark.texts[entry] });
    }
  }
  return found;
}

/** The offset for a box that overlaps none in `taken`, is near its point and hides least. */
function freeSpot([x, y], [across, down], room, taken, obstacles) {
  let best = null;
  for (const gap of GAPS) {
    for (const [dx, dy] of DIRECTIONS) {
      const offset = [dx * gap + Math.round(dx) * across, dy * gap + Math.round(dy) * down];
      const [left, top] = [x + offset[0], y + offset[1]];
      const near = ([a, b, wide = 3, high = 3]) => Math.abs(a - left) < across + wide && Math.abs(b - top) < down + high;
      if (left < across || left > room[0] - across || top < down || top > room[1] - down || taken.some(near)) continue;
      const hidden = obstacles.filter(near).length;
      const cost = gap + 2 * Math.abs(dx * dy) + 14 * Math.min(hidden, 4); // In pixels of distance.
      if (!best || cost < best.cost) best = { cost, offset, gap, hidden, box: [left, top, across, down] };
    }
  }
  return best;
}

/** `scales` are Plotly's two axes as drawn, which turn data into pixels. */
function overlayOf(frame, scales) {
  const refs = { xref: `x${frame.id}`, yref: `y${frame.id}` };
  const inside = (x, y) => [held(frame.x, x), held(frame.y, y)];
  const pixel = (x, y) => inside(x, y).map((value, side) => scales[side].c2p(value));
  const room = scales.map((scale) => scale._length);
  const [annotations, shapes, obstacles, taken] = [[], [], [], []];
  if (frame.title) {
    annotations.push({
      text: `<b>${plain(frame.title)}</b>`, showarrow: false, x: 0, y: 1, xanchor: "left", yanchor: "bottom",
      xref: `${refs.xref} domain`, yref: `${refs.yref} domain`, font: { size: room[0] < 110 ? 11 : 12 },
    });
  }
  const labels = wishes(frame.marks);
  for (const mark of frame.marks) {
    if (mark.kind === "Points" && labels.length) {
      const step = Math.ceil(mark.x.length / 1000);
      for (let at = 0; at < mark.x.length; at += step) {
        const radius = (PIXELS * (mark.size[at] ?? mark.size)) / 2;
        obstacles.push([...pixel(mark.x[at], mark.y[at]), radius, radius]);
      }
    }
    if (mark.is_guide && mark.x.length < 100) mark.x.forEach((x, at) => obstacles.push([...pixel(x, mark.y[at]), 0, 0]));
    if (mark.kind !== "Arrows") continue;
    mark.x.forEach((x, at) => {
      const [y, color] = [mark.y[at], themed(mark.colour)];
      obstacles.push(...range(16).map((step) => pixel((x * step) / 16, (y * step) / 16)));
      shapes.push({ ...refs, type: "line", x0: 0, y0: 0, x1: x, y1: y, line: { color, width: 1.2, dash: mark.dash } });
      const [tip, base] = [pixel(x, y), pixel(0, 0)];
      const [ax, ay] = base.map((each, side) => (9 * (each - tip[side])) / Math.hypot(base[0] - tip[0], base[1] - tip[1]));
      annotations.push({ ...refs, x, y, ax, ay, text: "", arrowhead: 2, arrowwidth: 1.2, arrowcolor: color });
    });
  }
  for (const { x, y, text, colour, size, bold, isSelected } of labels) {
    const [point, [xanchor, yanchor], color] = [pixel(x, y), inside(x, y), themed(colour)];
    if (!point.every((each, side) => each >= 0 && each <= room[side])) continue;
    if (isSelected) {
      const ring = { xsizemode: "pixel", ysizemode: "pixel", x0: -7, x1: 7, y0: -7, y1: 7 };
      shapes.push({ ...refs, ...ring, type: "circle", xanchor, yanchor, line: { color, width: 2 } });
    }
    const font = { color, size: Math.max(11, 1.35 * size), weight: bold ? 600 : 400 };
    ruler.font = `${font.weight} ${font.size}px ${FONT}`;
    const half = [ruler.measureText(text.slice(0, 40)).width / 2 + 1, 0.6 * font.size * Math.ceil(text.length / 40)];
    const spot = freeSpot(point, half.map((each) => each + 3 * Boolean(isSelected)), room, taken, obstacles);
    if (!spot || (size < 8 && spot.cost > 30)) continue; // A small label is not worth a clutter.
    taken.push(spot.box);
    annotations.push({
      ...refs, font, text: wrapped(text), borderpad: 0, bgcolor: spot.hidden > 3 || isSelected ? `${themed(page.palette.paper)}cc` : undefined,
      x: scales[0].c2r(xanchor), y: scales[1].c2r(yanchor), ax: spot.offset[0], ay: spot.offset[1],
      arrowhead: 0, arrowwidth: 0.6, standoff: 3, arrowcolor: spot.gap > GAPS[1] ? themed(page.palette.muted) : "rgba(0,0,0,0)",
    });
  }
  return { annotations, shapes };
}
