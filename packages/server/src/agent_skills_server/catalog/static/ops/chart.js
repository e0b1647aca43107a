// A chart over time, with a read-out that follows the pointer or the arrow keys.

import { h, svg } from "../dom.js";

const [HEIGHT, TOP, BOTTOM, LEFT, RIGHT] = [168, 10, 144, 54, 8];
const TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440].map((minutes) => minutes * 60);

/**
 * `lines` are {name, tone, value(point)}, drawn as bars if `bars`. A value of null leaves a gap.
 * The axis reaches at least `least`. Gives a figure with `show(points, step)`.
 */
export function chart({ title, lines, format, least, bars = false, signal }) {
  const plot = svg("svg", { height: HEIGHT, "aria-hidden": "true" });
  const cursor = svg("line", { class: "cursor", y1: TOP, y2: BOTTOM });
  const readout = h("p", { class: "readout" });
  const frame = h("div", { class: "plot", tabindex: 0, role: "slider", "aria-label": title, "aria-valuemin": 0 }, plot);
  const keys = lines.map(({ name, tone }) => h("span", { class: `key series-${tone}` }, name));
  const unit = h("span", { class: "muted small" });
  const caption = h("figcaption", {}, h("strong", {}, title), lines.length > 1 ? keys : unit);
  const figure = h("figure", { class: "card chart" }, caption, readout, frame);
  let [points, step, width, chosen] = [[], 60, 0, null];

  const slot = () => (width - LEFT - RIGHT) / points.length;
  const x = (index) => LEFT + (index + 0.5) * slot();
  const current = () => {
    const index = points.findIndex((point) => point.t === chosen);
    return index >= 0 ? index : Math.max(0, points.findLastIndex((point) => point.calls));
  };

  function read(time) {
    chosen = time;
    if (!points.length) return;
    const [index, point] = [current(), points[current()]];
    const values = lines.map(({ name, value }) => `${name} ${value(point) === null ? "–" : format(value(point))}`);
    readout.textContent = `${clock(point.t)} · ${point.calls ? values.join(" · ") : "no calls"}`;
    frame.setAttribute("aria-valuemax", points.length - 1);
    frame.setAttribute("aria-valuenow", index);
    frame.setAttribute("aria-valuetext", readout.textContent);
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, x(index));
  }

  function draw() {
    if (!width || !points.length) return;
    const top = ceiling(Math.max(least, ...lines.flatMap(({ value }) => points.map(value))));
    const y = (value) => BOTTOM - (value / top) * (BOTTOM - TOP);
    const grid = [0, top / 2, top].flatMap((value) => [
      svg("line", { class: "grid", x1: LEFT, x2: width - RIGHT, y1: y(value), y2: y(value) }),
      svg("text", { x: LEFT - 8, y: y(value) + 4, "text-anchor": "end" }, format(value)),
    ]);
    const marks = lines.map(({ tone, value }) => {
      const spots = points.map((point, index) => (value(point) === null ? null : [x(index), y(value(point))]));
      return svg("g", { class: `series-${tone}` }, ...(bars ? columns(spots, slot()) : curve(spots)));
    });
    plot.replaceChildren(...grid, ...times(points[0].t, points.length * step, width), cursor, ...marks);
    read(chosen);
  }

  const choose = (index) => read(points[Math.max(0, Math.min(points.length - 1, index))]?.t);
  frame.addEventListener("pointermove", (event) => {
    choose(Math.floor((event.clientX - frame.getBoundingClientRect().left - LEFT) / slot()));
  });
  frame.addEventListener("pointerleave", () => read(null));
  frame.addEventListener("blur", () => read(null));
  frame.addEventListener("keydown", (event) => {
    const index = { ArrowLeft: current() - 1, ArrowRight: current() + 1, Home: 0, End: Infinity }[event.key];
    if (index === undefined) return;
    event.preventDefault();
    choose(index);
  });
  const observer = new ResizeObserver(() => {
    width = frame.clientWidth;
    draw();
  });
  observer.observe(frame);
  signal.addEventListener("abort", () => observer.disconnect());
  figure.show = (...data) => {
    [points, step] = data;
    if (bars) unit.textContent = step === 60 ? "per minute" : `per ${step / 60} minutes`;
    draw();
  };
  return figure;
}

function clock(time) {
  return new Date(time * 1000).toLocaleTimeString([], { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

/** The next round number whose half is round too. */
function ceiling(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 2, 4, 6, 8, 10].find((factor) => factor * unit >= value * (1 - 1e-9));
}

function times(start, span, width) {
  const room = width - LEFT - RIGHT;
  const every = TICKS.find((seconds) => (seconds / span) * room >= 56) ?? span;
  const zone = new Date().getTimezoneOffset() * 60;
  const labels = [];
  for (let time = Math.ceil((start - zone) / every) * every + zone; time < start + span; time += every) {
    const x = LEFT + ((time - start) / span) * room;
    if (x < width - 16) labels.push(svg("text", { x, y: HEIGHT - 6, "text-anchor": "middle" }, clock(time)));
  }
  return labels;
}

function columns(spots, slot) {
  const width = Math.max(1, slot * 0.72);
  const raised = spots.filter(([, y]) => y < BOTTOM);
  return raised.map(([x, y]) => svg("rect", { x: x - width / 2, y, width, height: BOTTOM - y }));
}

function curve(spots) {
  const path = spots.map((spot, index) => (spot ? `${spots[index - 1] ? "L" : "M"}${spot}` : "")).join("");
  const alone = spots.filter((spot, index) => spot && !spots[index - 1] && !spots[index + 1]);
  return [svg("path", { d: path }), ...alone.map(([cx, cy]) => svg("circle", { cx, cy, r: 3 }))];
}
