// One metric over time: its peak and mean, the rule's levels, and gaps left as gaps.

import uPlot from "../../vendor/uplot/uPlot.esm.js";
import { METRICS, UNKNOWN, dateTime, figure } from "../core/format.js";
import { html, useLayoutEffect, useMemo, useRef } from "../core/view.js";

const HEIGHT = 210;
// Mid tones, because the same canvas is shown on a dark screen and printed on white paper.
const COLOURS = { peak: "#4aa3f5", mean: "#8492a3", warning: "#d99a1c", critical: "#f05555" };
const AXIS = { stroke: "#8492a3", font: "12px Inter, sans-serif", ticks: { show: false } };
const GRID = { stroke: "#8492a326", width: 1 };
const TIME_TICKS = [
  [86400, "{D} {MMM}"],
  [60, "{HH}:{mm}"],
  [1, "{HH}:{mm}:{ss}"],
].map(([step, text]) => [step, text, null, null, null, null, null, null, 1]);

const levelsOf = (rule) =>
  ["warning", "critical"].filter((name) => typeof rule?.[name] === "number");

function shade(plot, startS, endS, colour) {
  const { left, top, width, height } = plot.bbox;
  const at = (s) => Math.min(Math.max(plot.valToPos(s, "x", true), left), left + width);
  plot.ctx.fillStyle = colour;
  plot.ctx.fillRect(at(startS), top, at(endS) - at(startS), height);
}

function drawBands(plot, { points, alerts = [] }) {
  const times = plot.data[0];
  for (let start = 0; start < points.length; start++) {
    if (points[start].samples) continue;
    let end = start;
    while (end < points.length - 1 && !points[end].samples) end++;
    shade(plot, times[start], times[end], "#9d7cf033");
    start = end;
  }
  for (const alert of alerts) {
    const endS = alert.resolved_at ? Date.parse(alert.resolved_at) / 1000 : times.at(-1);
    shade(plot, Date.parse(alert.opened_at) / 1000, endS, `${COLOURS[alert.severity]}26`);
  }
}

function drawLevels(plot, { rule }) {
  const { ctx, bbox } = plot;
  const px = uPlot.pxRatio;
  ctx.save();
  ctx.setLineDash([6 * px, 5 * px]);
  Object.assign(ctx, { lineWidth: px, font: `${12 * px}px Inter`, textBaseline: "bottom" });
  for (const name of levelsOf(rule)) {
    const y = plot.valToPos(rule[name], "y", true);
    ctx.strokeStyle = ctx.fillStyle = COLOURS[name];
    ctx.stroke(new Path2D(`M${bbox.left} ${y}h${bbox.width}`));
    // Apart, so that two close levels stay legible.
    ctx.textAlign = "left";
    ctx.fillText(`${name} ${rule[name]}`, bbox.left + (name === "warning" ? 6 : 110) * px, y - px);
  }
  ctx.restore();
}

function options(latest, width) {
  const value = (_, number) => figure(latest.current.metric, number);
  const top = (highest) => {
    const { rule } = latest.current;
    return 1.15 * (Math.max(highest ?? 0, ...levelsOf(rule).map((name) => rule[name])) || 1);
  };
  return {
    width,
    height: HEIGHT,
    cursor: { y: false, drag: { x: false } },
    scales: { y: { range: (_, __, highest) => [0, top(highest)] } },
    axes: [
      { ...AXIS, grid: { show: false }, values: TIME_TICKS, size: 30, space: 80 },
      { ...AXIS, grid: GRID, size: 44 },
    ],
    series: [
      { label: "Time", value: (_, s) => (s ? dateTime(s * 1000) : UNKNOWN) },
      { label: "Peak", stroke: COLOURS.peak, fill: `${COLOURS.peak}1c`, width: 2, value },
      { label: "Mean", stroke: COLOURS.mean, dash: [3, 3], value, points: { show: false } },
    ],
    hooks: {
      drawAxes: [(plot) => drawBands(plot, latest.current)],
      draw: [(plot) => drawLevels(plot, latest.current)],
    },
  };
}

/** `points` are one zone's items of a history. `alerts` are shaded. */
export function Chart(props) {
  const { metric, rule, alerts } = props;
  // A young camera's few figures would be squeezed against the right edge.
  const first = Math.max(
    props.points.findIndex((point) => point.samples),
    0,
  );
  const points = useMemo(() => props.points.slice(first), [props.points]);
  const holder = useRef();
  const plot = useRef();
  const latest = useRef();
  latest.current = { ...props, points };

  useLayoutEffect(() => {
    const element = holder.current;
    plot.current = new uPlot(options(latest, element.clientWidth), [[], [], []], element);
    const resizes = new ResizeObserver(() => {
      plot.current.setSize({ width: element.clientWidth, height: HEIGHT });
    });
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      plot.current.destroy();
    };
  }, []);

  useLayoutEffect(() => {
    plot.current.setData([
      points.map((point) => Date.parse(point.time) / 1000),
      points.map((point) => point.peak[metric] ?? null),
      points.map((point) => point.mean[metric] ?? null),
    ]);
  }, [points, metric, rule?.warning, rule?.critical, alerts]);

  const { label, unit } = METRICS[metric];
  const gaps = points.some((point) => !point.samples);
  return html`
    <figure>
      <div class="chart" ref=${holder} role="img" aria-label="${label} over time"></div>
      <figcaption class="hint">
        ${label}, in ${unit.startsWith("/m") ? `people${unit}` : unit}.
        ${first > 0 && ` There are no figures before ${dateTime(points[0].time)}.`}
        ${gaps && " Where the line breaks over a violet band, nothing could be counted."}
      </figcaption>
    </figure>
  `;
}
