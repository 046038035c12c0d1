// A whole chart as a Plotly figure: its panels in a grid that suits the width.

const INCH = 104; // Pixels, so that a figure of 5 inches fills half of a page.
const FONT = '-apple-system, BlinkMacSystemFont, "Segoe UI", Roboto, Arial, sans-serif';

/** The ends of each of some lengths, in shares of `total` pixels, with a gap before each. */
function domains(lengths, total, gap, firstGap) {
  const unit = (total - firstGap - gap * (lengths.length - 1)) / lengths.reduce((sum, each) => sum + each);
  let end = firstGap - gap;
  return lengths.map((length) => [end + gap, (end += gap + length * unit)].map((at) => Math.min(at / total, 1)));
}

/** On a phone, panels stand under each other. Those that share a list of names stand in pairs. */
function gridOf(chart, width) {
  const [first] = chart.panels;
  const isNarrow = width < Math.min(0.8 * INCH * chart.size[0], 600);
  const isStacked = isNarrow && chart.widths.length > (first.y.names ? 3 : 1);
  const widths = isStacked ? Array(first.y.names ? 2 : 1).fill(1) : chart.widths;
  const rows = Math.ceil(chart.panels.length / widths.length);
  const heights = chart.heights ?? Array(rows).fill(1);
  const growth = rows / Math.ceil(chart.panels.length / chart.widths.length);
  const height = INCH * chart.size[1] * growth * (isNarrow && !first.y.names ? 0.88 : 1);
  const hasScales = first.marks.some((mark) => mark.kind === "Heat");
  const gaps = [chart.share_y ? 16 : 64 + 50 * hasScales, chart.share_x ? 32 : first.x.title ? 74 : 50];
  const top = first.title || chart.about ? 22 : 0;
  const across = domains(widths, width - 80, gaps[0], 0);
  const down = domains(heights, height - 60, gaps[1], top).map(([start, end]) => [1 - end, 1 - start]);
  return { across, down, height };
}

/** `item` is the one that the chart is about, if any. `frames` describe the panels for their labels. */
function plotlyFigure(chart, width, item) {
  const { across, down, height } = gridOf(chart, width);
  const listed = chart.panels[0].marks.find((mark) => mark.kind === "Points" && mark.of)?.of;
  const data = listed ? legendTraces(listed) : [];
  const [ink, paper] = [page.palette.ink, page.palette.paper].map(themed);
  const layout = {
    width, height, shapes: [], barmode: "overlay", hovermode: "closest",
    margin: { l: 44, r: chart.about ? 24 : 12, t: 6, b: 28 },
    uniformtext: { mode: "hide", minsize: 10 }, // Numbers on bars go when they would be too small to read.
    paper_bgcolor: paper, plot_bgcolor: paper,
    font: { family: FONT, size: 12, color: ink },
    hoverlabel: { bgcolor: ink, bordercolor: ink, align: "left", font: { family: FONT, size: 13, color: paper } },
    modebar: { bgcolor: paper, color: themed(page.palette.muted), activecolor: ink },
    legend: {
      orientation: "h", x: 0, y: 1.005, yanchor: "bottom", itemclick: false, itemdoubleclick: false,
      title: { text: plain(groupingOf(listed)?.name ?? ""), side: width < 420 ? "top" : "left", font: { weight: 600 } },
    },
  };
  const named = new Set([""]);
  const inLegend = ({ name = "" }) => ({ name: plain(name), showlegend: !named.has(name) && Boolean(named.add(name)) });
  const idOf = (index) => (index ? String(index + 1) : "");

  const frames = chart.panels.map((panel, index) => {
    const [row, column, id] = [Math.floor(index / across.length), index % across.length, idOf(index)];
    const [x, y] = [panel.x, axisFor(panel.y, item)];
    const type = isCrowded(panel) && hasWebGL(page) ? "scattergl" : "scatter";
    const at = { x, y, id, item, type, domain: down[row], right: across[column][1] };
    // A map keeps its shape by shrinking its frame, since there is nothing beyond its edges.
    const constrain = panel.marks.some((mark) => mark.kind === "Heat") ? "domain" : "range";
    const pixels = ([start, end], total) => (end - start) * total;
    layout[`xaxis${id}`] = {
      ...plotlyAxis(x, "x", pixels(across[column], width - 80)), domain: across[column], anchor: `y${id}`, constrain,
      ...(chart.share_x && { matches: row ? `x${idOf(column)}` : undefined, showticklabels: row === down.length - 1 }),
    };
    layout[`yaxis${id}`] = {
      ...plotlyAxis(y, "y", pixels(down[row], height - 60)), domain: down[row], anchor: `x${id}`, constrain,
      ...(chart.share_y && column && { matches: `y${idOf(index - column)}`, showticklabels: false, ticks: "" }),
      ...(panel.aspect && { scaleanchor: `x${id}`, scaleratio: panel.aspect }),
    };
    const marks = marksOf(panel);
    for (const mark of marks) {
      for (const trace of [TRACES[mark.kind]?.(mark, at) ?? []].flat()) {
        data.push({ xaxis: `x${id}`, yaxis: `y${id}`, ...inLegend(mark), ...trace });
      }
      if (mark.kind in SHAPES) layout.shapes.push({ ...SHAPES[mark.kind](mark, at), ...inLegend(mark) });
      if (mark.kind === "Heat") layout.plot_bgcolor = themed(page.palette.faint);
    }
    const title = chart.about ? (item === undefined ? "The page does not hold this for the selection." : itemName(chart.about.of, item)) : panel.title;
    return { ...at, marks, title };
  });
  layout.showlegend = [...data, ...layout.shapes].some((each) => each.showlegend);
  return { data, layout, frames };
}
