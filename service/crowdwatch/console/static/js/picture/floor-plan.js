// The floor from above: what the camera can count, its zones, and where people stand.

import { zoneStanding } from "../core/standing.js";
import { html } from "../core/view.js";
import { dots } from "./layers.js";

const rings = (list) => list.map((ring) => `M${ring.join("L")}z`).join("");

/** The zones, or else the near part of the view, which may run to the horizon. */
function extent(plan, drawn) {
  const outlines = Object.values(plan.zones).flatMap((zone) => zone.countable.flat());
  const reach = (point) => Math.hypot(point[0] - plan.camera[0], point[1] - plan.camera[1]);
  const shown = drawn ? outlines : outlines.filter((point) => reach(point) < 60);
  const points = [plan.camera, ...shown, ...(drawn ? [] : plan.people)];
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  return [
    Math.min(...xs) - 1.5,
    Math.min(...ys) - 1.5,
    Math.max(...xs) + 1.5,
    Math.max(...ys) + 1.5,
  ];
}

/** `drawn` says whether every zone has an outline. */
export function FloorPlan({ plan, reading, drawn }) {
  const [left, near, right, far] = extent(plan, drawn);
  const span = Math.max(right - left, far - near);
  const step = span > 200 ? 50 : span > 40 ? 5 : 1;
  const ticks = (middle) =>
    Array.from({ length: 101 }, (_, index) => (Math.round(middle / step) + index - 50) * step);
  const lines = [
    ...ticks((left + right) / 2).map((x) => `M${x} ${near - span}v${3 * span}`),
    ...ticks((near + far) / 2).map((y) => `M${left - span} ${y}h${3 * span}`),
  ];
  const zone = ([id, { outline, countable }]) => {
    const { tone } = zoneStanding(reading.zones[id]);
    const [cx, cy] = reading.zones[id]?.hotspot?.floor_m ?? [];
    return html`
      <path class="outline whole ${tone}" d=${rings(outline)} />
      <path class="outline ${tone}" d=${rings(countable)} />
      ${cx != null && html`<circle class="peak" cx=${cx} cy=${cy} r="1" />`}
    `;
  };
  return html`
    <figure class="stack tight">
      <svg class="plan" viewBox="${left} ${-far} ${right - left} ${far - near}" role="img"
        aria-label="Floor plan">
        <g transform="scale(1 -1)">
          <path class="view" d=${rings(plan.view)} />
          <path class="lines" d=${lines.join("")} />
          ${Object.entries(plan.zones).map(zone)}
          <path class="people" d=${dots(plan.people)} />
          <path class="eye" d=${dots([plan.camera])} />
        </g>
      </svg>
      <figcaption class="hint">
        Squares are ${step} m. The large dot is the camera, and a ring is a hotspot.
      </figcaption>
    </figure>
  `;
}
