// Draws a machine's curves once they come into view. Plotly gets numbers only, never a name.
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const unpack = (text, Kind) => new Kind(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const figure = (value) => (Number.isFinite(value) ? String(Number(value.toPrecision(4))) : "–");
const between = (low, high) => (low < high ? `${figure(low)} to ${figure(high)}` : figure(low));
const PAPER_WIDTH = 690;
const charts = new Map();
let printing = false;

class Chart {
  constructor(element) {
    const data = JSON.parse(element.querySelector("script").textContent);
    const times = unpack(data.times, Float64Array);
    const values = unpack(data.values, Float32Array);
    const count = times.length / 2;
    Object.assign(this, { element, data, count, cursor: count, gaps: new Set(data.gaps) });
    this.firsts = times.filter((_, i) => i % 2 === 0);
    this.lasts = times.filter((_, i) => i % 2 === 1);
    this.column = (number) => values.subarray(number * count, (number + 1) * count);
    this.plots = [...element.querySelectorAll(".plot")];
    const margin = (this.lasts.at(-1) - this.firsts[0]) / 200 || 1;
    this.range = this.whole = [this.firsts[0] - margin, this.lasts.at(-1) + margin];
    this.draw();
    for (const plot of this.plots) {
      plot.on("plotly_relayout", (change) => {
        const ends = [0, 1].map((end) => change[`xaxis.range[${end}]`]);
        if (ends.every((end) => end !== undefined)) this.zoom(ends.map((end) => this.parsed(end)));
      });
      plot.on("plotly_doubleclick", () => this.zoom(this.whole));
      plot.on("plotly_hover", ({ xvals }) => xvals && this.read(this.nearest(this.parsed(xvals[0]))));
    }
    element.addEventListener("click", ({ target }) => target.matches("button") && this.press(target.value));
    element.addEventListener("keydown", (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key)) event.preventDefault();
    });
    element.classList.add("drawn");
  }

  // Plotly would show a number as a date in the reader's time zone, and shows text as it is.
  placed(time) {
    return this.data.dates ? new Date(time).toISOString().slice(0, -1).replace("T", " ") : time;
  }

  parsed(place) {
    if (typeof place === "number") return place;
    const [day, time = "00:00"] = place.split(" ");
    return Date.parse(`${day}T${time}Z`);
  }

  nearest(time) {
    const after = this.lasts.findIndex((last) => last >= time);
    if (after < 1) return after ? this.count - 1 : 0;
    return this.firsts[after] - time < time - this.lasts[after - 1] ? after : after - 1;
  }

  // The points in view, as runs with no gap in the rows and no missing value. Those within one
  // pixel are joined, and keep their lowest and highest values, so no peak is lost.
  runs(low, high) {
    const [start, end] = this.range.map((time) => this.nearest(time));
    const runs = [[]];
    let broken = false;
    for (let i = Math.max(start - 1, 0); i <= Math.min(end + 1, this.count - 1); i++) {
      const point = { first: this.firsts[i], last: this.lasts[i], low: low[i], high: high[i] };
      const before = runs.at(-1).at(-1);
      if (!Number.isFinite(point.high)) broken = true;
      else if (before && point.last - before.first < this.pixel) {
        Object.assign(before, { last: point.last, low: Math.min(before.low, point.low), high: Math.max(before.high, point.high) });
        broken = this.gaps.has(i);
      } else {
        if (broken && before && point.first - before.last > this.pixel) runs.push([]);
        runs.at(-1).push(point);
        broken = this.gaps.has(i);
      }
    }
    return runs.filter((run) => run.length);
  }

  line(low, high, style) {
    const points = this.runs(low, high).flatMap((run) => {
      const drawn = run.flatMap((p) => (p.low < p.high ? [[p.first, p.low], [p.last, p.high]] : [[p.first, p.high]]));
      const { last, high } = run.at(-1);
      // A lone point would not show.
      return [...drawn, ...(drawn.length === 1 ? [[last + 2 * this.pixel, high]] : []), [last, null]];
    });
    return { ...this.series(points), line: { width: 1, simplify: false, ...style } };
  }

  band(low, high, tolerance) {
    const points = this.runs(low, high).flatMap((run) => [
      ...run.map((p) => [p.last, p.high + tolerance]),
      ...run.toReversed().map((p) => [p.first, p.low - tolerance]),
      [run[0].first, null],
    ]);
    return { ...this.series(points), fill: "toself", fillcolor: colour("band"), line: { width: tolerance ? 0 : 1, color: colour("link") }, hoverinfo: "skip" };
  }

  series(points) {
    return { x: points.map(([time]) => this.placed(time)), y: points.map(([, value]) => value), mode: "lines", hoverinfo: "none" };
  }

  // Spans of time, as one filled shape between two heights of the plot.
  spans(spans, fill, bottom = 0, top = 1) {
    const joined = [];
    for (const [start, end] of spans.toSorted((a, b) => a[0] - b[0])) {
      if (end + 2 * this.pixel < this.range[0] || start > this.range[1]) continue;
      if (!(start <= joined.at(-1)?.[1])) joined.push([start, start]);
      joined.at(-1)[1] = Math.max(joined.at(-1)[1], end, start + 2 * this.pixel);
    }
    const points = joined.flatMap(([start, end]) => [[start, bottom], [start, top], [end, top], [end, bottom], [end, null]]);
    return { ...this.series(points), yaxis: "y", fill: "toself", fillcolor: colour(fill), line: { width: 0 }, hoverinfo: "skip" };
  }

  marks() {
    const stops = [];
    unpack(this.data.stopped, Uint8Array).forEach((stopped, i, all) => {
      if (stopped && !all[i - 1]) stops.push([this.firsts[i]]);
      if (stopped) stops.at(-1)[1] = this.gaps.has(i) ? this.lasts[i] : (this.firsts[i + 1] ?? this.lasts[i]);
    });
    return [
      this.spans(stops.filter(([start, end]) => end - start >= this.pixel), "stop"),
      this.spans(this.data.events, "event"),
      this.spans(this.data.gaps.map((i) => [this.lasts[i], this.firsts[i + 1]]), "muted", 0, 0.03),
      this.spans(this.data.entries, "entry", 0.95, 1),
    ];
  }

  draw() {
    const width = printing ? PAPER_WIDTH : this.element.clientWidth;
    this.pixel = (this.range[1] - this.range[0]) / Math.max(width, 300);
    const marks = this.marks();
    const ink = { color: colour("ink") };
    this.plots.forEach((plot, number) => {
      const isScore = number === this.plots.length - 1;
      const [low, high, least, most] = [2, 3, 4, 5].map((column) => this.column(column + 4 * number));
      const [score, threshold] = [0, 1].map(this.column);
      const curves = isScore
        ? [this.line(threshold, threshold, { color: colour("alarm"), dash: "dash" }), this.line(score, score, ink)]
        : [this.band(least, most, this.data.tolerances[number]), this.line(low, high, ink)];
      const axis = { gridcolor: colour("rule"), zeroline: false };
      const numbers = this.data.entries.map(([start], i) => ({ x: this.placed(start), y: 0.95, text: `${i + 1}`, showarrow: false, xanchor: "left", yanchor: "top" }));
      const layout = {
        width,
        height: plot.clientHeight || 130,
        margin: { l: 48, r: 10, t: 2, b: 32 },
        showlegend: false,
        paper_bgcolor: colour("paper"),
        plot_bgcolor: colour("paper"),
        font: { color: colour("muted"), size: 11 },
        dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger must be able to scroll
        hovermode: "x",
        hoverdistance: -1,
        annotations: number ? [] : numbers,
        xaxis: { ...axis, type: this.data.dates ? "date" : "linear", range: this.range.map((end) => this.placed(end)), tickangle: 0, showspikes: true, spikemode: "across", spikethickness: 1, spikecolor: colour("muted") },
        yaxis: { range: [0, 1], visible: false, fixedrange: true },
        yaxis2: { ...axis, overlaying: "y", tickmode: "auto", nticks: 5, fixedrange: true, autorange: true },
      };
      const traces = [...structuredClone(marks), ...curves.map((curve) => ({ ...curve, yaxis: "y2" }))];
      Plotly.react(plot, traces, layout, { displayModeBar: false, doubleClick: false, showTips: false });
    });
  }

  zoom([start, end]) {
    const width = Math.min(Math.max(end - start, (this.whole[1] - this.whole[0]) / this.count), this.whole[1] - this.whole[0]);
    const first = Math.min(Math.max(start, this.whole[0]), this.whole[1] - width);
    this.range = [first, first + width];
    this.draw();
  }

  read(i) {
    this.cursor = i;
    const written = (time) => String(this.placed(time)).replace(/(:00)?\.000$/, "");
    const texts = this.data.tolerances.map((_, number) => {
      const [low, high, least, most] = [2, 3, 4, 5].map((column) => this.column(column + 4 * number)[i]);
      return `read ${between(low, high)}, expected ${between(least, most)}`;
    });
    const time = [...new Set([this.firsts[i], this.lasts[i]])].map(written).join(" to ");
    const score = `${figure(this.column(0)[i])}, threshold ${figure(this.column(1)[i])}`;
    this.element.querySelectorAll("output").forEach((output, n) => (output.value = [time, ...texts, score][n]));
  }

  // Whether the key means something here.
  press(key) {
    const [start, end] = this.range;
    const width = end - start;
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (step) {
      this.read(Math.min(Math.max(this.cursor + step, 0), this.count - 1));
      const time = this.firsts[this.cursor];
      if (time < start || time > end) this.zoom([time - width / 2, time + width / 2]);
      for (const plot of this.plots) Plotly.Fx.hover(plot, { xval: time }, "xy2");
      return true;
    }
    const inView = this.firsts[this.cursor] >= start && this.firsts[this.cursor] <= end;
    const centre = inView ? this.firsts[this.cursor] : start + width / 2;
    const around = (factor) => [centre - factor * (centre - start), centre + factor * (end - centre)];
    const moved = (share) => [start + share * width, end + share * width];
    const range = { "+": around(0.5), "=": around(0.5), "-": around(2), PageUp: moved(-0.5), PageDown: moved(0.5), 0: this.whole }[key];
    if (range) this.zoom(range);
    return Boolean(range);
  }
}

const show = (element) => charts.has(element) || charts.set(element, new Chart(element));
const visible = () => [...document.querySelectorAll(".machine[open]:not([hidden]) .chart")];
const watcher = new IntersectionObserver(
  (seen) => seen.forEach(({ target, isIntersecting }) => isIntersecting && target.closest("[open]") && show(target)),
  { rootMargin: "200px" },
);
for (const machine of document.querySelectorAll(".machine:has(.chart)")) {
  const chart = machine.querySelector(".chart");
  machine.addEventListener("toggle", () => {
    watcher.unobserve(chart);
    if (machine.open) watcher.observe(chart);
    if (machine.open) charts.get(chart)?.draw();
  });
  if (machine.open) watcher.observe(chart);
}

const redraw = () => visible().forEach((element) => charts.get(element)?.draw());
let width = innerWidth;
addEventListener("resize", () => width !== (width = innerWidth) && redraw());
matchMedia("screen and (prefers-color-scheme: dark)").addEventListener("change", redraw);
for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    printing = name === "beforeprint";
    if (printing) visible().forEach(show);
    redraw();
  });
}

// A link to a machine unfolds it.
document.addEventListener("click", ({ target }) => {
  const machine = target.hash && document.querySelector(`.machine${target.hash}`);
  if (machine) Object.assign(machine, { open: true, hidden: false });
});

// The filter keeps the machines, and the tables' rows, that hold every word typed.
document.querySelector("#filter").addEventListener("input", ({ target }) => {
  const words = target.value.toLowerCase().split(/\s+/);
  const matches = (text) => words.every((word) => text.toLowerCase().includes(word));
  const machines = [...document.querySelectorAll(".machine")];
  for (const machine of machines) machine.hidden = !matches(machine.querySelector("summary").textContent);
  for (const row of document.querySelectorAll("#ranking tbody tr")) {
    row.hidden = !matches([...row.cells].map((cell) => cell.textContent).join(" "));
  }
  const shown = machines.filter((machine) => !machine.hidden).length;
  document.querySelector("#shown").textContent = target.value ? `${shown} of ${machines.length}` : "";
});
