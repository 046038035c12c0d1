// A figure on the page: drawn by Plotly, redrawn when what it shows changes, and answering the reader.

const isTouch = matchMedia("(pointer: coarse)").matches;

class Figure {
  constructor(node, views) {
    Object.assign(this, { node, views, plot: node.querySelector(".plot"), inputs: [], resets: 0 });
    this.plot.addEventListener("keydown", (event) => this.onKey(event));
    for (const button of node.querySelectorAll("[data-format]")) {
      button.addEventListener("click", () => saveFigure(this.plot, this.chart, button.dataset.format));
    }
  }

  get chart() {
    return this.views[state.choice] ?? this.views[0];
  }

  get isInView() {
    const { top, bottom } = this.node.getBoundingClientRect();
    return bottom > 0 && top < innerHeight;
  }

  /** Of a chart about one item: the foremost that is selected. */
  get item() {
    const { about } = this.chart;
    const selected = about && state.selections.get(about.of);
    return about?.items.find((each) => !selected.size || selected.has(each));
  }

  /** The selection that fades other marks. A few points are only ringed, so that the rest stay legible. */
  fading(items) {
    const selected = state.selections.get(items);
    const hasBars = this.chart.panels[0].marks.some(({ kind }) => kind === "Bars");
    const isRinged = selected.size <= MOST_MARKED && !state.onlySelected && !hasBars;
    return selected.size && !isRinged ? selected : null;
  }

  draw() {
    const { chart, plot, item } = this;
    const linked = page.items.filter((items) => chart.panels.some(({ marks }) => marks.some(({ of }) => of === items)));
    const filters = linked.some((items) => items.groupings.length) ? [state.grouping, state.hidden] : [];
    const inputs = [chart, item, plot.clientWidth, isDark(), this.resets, state.onlySelected, ...filters];
    inputs.push(...linked.map((items) => this.fading(items)));
    if (inputs.some((input, at) => input !== this.inputs[at])) this.drawMarks(chart, item);
    this.inputs = inputs;
    this.drawOverlay();
  }

  drawMarks(chart, item) {
    const { data, layout, frames } = plotlyFigure(chart, this.plot.clientWidth, item);
    this.links = data.map((trace) => {
      const { link } = trace;
      const selected = link?.items && this.fading(link.of);
      trace.selectedpoints = selected ? range(link.items.length).filter((at) => selected.has(link.items[at])) : null;
      delete trace.link;
      return link;
    });
    const view = `${this.views.indexOf(chart)} ${item} ${this.resets}`;
    if (view !== this.view) this.ranges = {};
    for (const [axis, range] of Object.entries(this.ranges)) layout[axis].range = [...range];
    Object.assign(this, { frames, shapes: layout.shapes });
    // While the axes stay as they are, the labels go in at once, which spares a second drawing.
    const overlaid = view === this.view ? this.overlay() : {};
    Object.assign(this, { view, overlaid: JSON.stringify(overlaid) });
    Object.assign(layout, { shapes: structuredClone(this.shapes) }, overlaid, {
      selections: [],
      dragmode: this.plot.layout?.dragmode ?? (isTouch ? false : "zoom"), // A finger must scroll the page.
    });
    const reset = { name: "reset", title: "Show all", icon: Plotly.Icons.home, click: () => this.reset() };
    const selects = this.links.some((link) => link?.items) ? ["lasso2d", "select2d"] : [];
    const modeBarButtons = [["zoom2d", "pan2d", ...selects, "zoomIn2d", "zoomOut2d", reset]];
    const isNew = !this.plot.data;
    const config = { modeBarButtons, displayModeBar: true, displaylogo: false, doubleClick: false, showTips: false };
    Plotly.react(this.plot, data, layout, (this.config ??= config));
    if (isNew) this.listen();
    this.node.querySelector(".meaning").textContent = chart.caption;
    this.node.querySelector(".note").textContent = chart.note;
  }

  /** A panel's axes as Plotly drew them. It documents no other way from data to pixels. */
  axesOf(frame) {
    return ["x", "y"].map((side) => ({ side, name: `${side}axis${frame.id}`, scale: this.plot._fullLayout[`${side}axis${frame.id}`] }));
  }

  overlay() {
    const parts = this.frames.map((frame) => overlayOf(frame, this.axesOf(frame).map(({ scale }) => scale)));
    const all = (kind) => parts.flatMap((part) => part[kind]);
    return { annotations: all("annotations"), shapes: [...structuredClone(this.shapes), ...all("shapes")] };
  }

  /** Labels and named ticks, which depend on what is in view. */
  drawOverlay() {
    const overlaid = this.overlay();
    const text = JSON.stringify(overlaid);
    const changes = text === this.overlaid ? {} : overlaid;
    this.overlaid = text;
    for (const frame of this.frames) {
      for (const { side, name, scale } of this.axesOf(frame)) {
        if (!frame[side].names || frame[side].ticks) continue;
        const ticks = namedTicks(frame[side], side, scale.range, scale._length);
        if (String(ticks.tickvals) !== String(scale.tickvals)) for (const key in ticks) changes[`${name}.${key}`] = ticks[key];
      }
    }
    if (Object.keys(changes).length) Plotly.relayout(this.plot, changes);
  }

  onZoom() {
    for (const { name, scale } of this.frames.flatMap((frame) => this.axesOf(frame))) this.ranges[name] = [...scale.range];
    this.drawOverlay();
  }

  reset() {
    this.resets++;
    this.draw();
  }

  itemAt({ curveNumber, pointIndex, pointNumber }) {
    const link = this.links[curveNumber];
    if (!link?.cells) return link?.items[pointIndex ?? pointNumber];
    const [row, column] = pointNumber;
    return link.cells[row][column] ?? link.cells[row];
  }

  listen() {
    const { plot } = this;
    plot.on("plotly_doubleclick", () => this.reset());
    plot.on("plotly_relayout", (changes) => Object.keys(changes).some((key) => key.includes("range")) && this.onZoom());
    plot.on("plotly_legendclick", ({ data, curveNumber }) => {
      if (data[curveNumber]?.meta !== undefined) toggleGroup(data[curveNumber].meta);
      return false;
    });
    plot.on("plotly_click", ({ points: [point], event }) => {
      const item = this.itemAt(point);
      if (item >= 0) click(this.links[point.curveNumber].of, [item], event);
    });
    plot.on("plotly_selected", (found) => {
      if (!found?.range && !found?.lassoPoints) return;
      const chosen = new Map(this.links.filter((link) => link?.items).map(({ of }) => [of, []]));
      for (const point of found.points) chosen.get(this.links[point.curveNumber]?.of)?.push(this.itemAt(point));
      this.inputs = []; // Plotly's own outline has to go, even if the selection is the same.
      select(chosen);
    });
  }

  onKey(event) {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    const zoom = { "+": 0.5, "=": 0.5, "-": 2 }[event.key];
    if (event.target !== this.plot || event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) this.selectNext(step);
    else if (zoom) this.zoom(zoom);
    else if (event.key === "0") this.reset();
    else return;
    event.preventDefault();
  }

  /** From left to right, or down a list of bars. */
  selectNext(step) {
    const { marks, y } = this.frames[0];
    const items = marks.find((mark) => mark.of)?.of;
    if (!items) return;
    const side = y.names ? 2 : 1;
    const spots = marks.filter((mark) => mark.of === items).flatMap((mark) => spotsOf(mark, filterOf(items)));
    const order = [...new Set(spots.sort((a, b) => a[side] - b[side]).map(([item]) => item))].filter((item) => item >= 0);
    const now = order.findIndex((item) => state.selections.get(items).has(item));
    if (order.length) select([[items, [order.at(now < 0 ? Math.min(step, 0) : (now + step) % order.length)]]]);
  }

  /** Around the selected item, or else the middle. */
  zoom(factor) {
    const changes = {};
    for (const frame of this.frames) {
      const target = wishes(frame.marks).find((label) => label.isSelected);
      for (const { side, name, scale } of this.axesOf(frame)) {
        const [low, high] = scale.range;
        const middle = target ? scale.c2r(held(frame[side], target[side])) : (low + high) / 2;
        changes[`${name}.range`] = [-0.5, 0.5].map((half) => middle + half * factor * (high - low));
      }
    }
    Plotly.relayout(this.plot, changes);
  }
}

const figures = [...document.querySelectorAll("figure")].map((node, at) => new Figure(node, page.figures[at]));
let stale = [];

/** One at a time and those in view first, so that the page answers in between. */
function redrawFigures() {
  const isIdle = !stale.length;
  stale = [...figures].sort((a, b) => b.isInView - a.isInView);
  document.body.ariaBusy = true;
  if (state.printing) stale.splice(0).forEach((figure) => figure.draw());
  const next = () => {
    try {
      stale.shift()?.draw();
    } finally {
      if (stale.length) setTimeout(next);
      else document.body.ariaBusy = false;
    }
  };
  if (isIdle) setTimeout(next);
}

listeners.push(redrawFigures);
addEventListener("resize", redrawFigures);
darkScreen.addEventListener("change", redrawFigures);
