// What is drawn over a picture. Each layer fills the stage.

import { html, useLayoutEffect, useRef } from "../core/view.js";
import { position } from "./geometry.js";

export const Shapes = ({ children }) => html`
  <svg class="layer" viewBox="0 0 1 1" preserveAspectRatio="none" aria-hidden="true">${children}</svg>
`;

export const Outline = ({ points, kind, ...rest }) =>
  html`<polygon class="outline ${kind}" points=${points.join(" ")} ...${rest} />`;

/** A label above a point, or `below` it. It stays inside the picture. */
export function Tag({ at, tone = "", below = false, children }) {
  const under = below ? at[1] < 0.9 : at[1] < 0.1;
  const translate = `${-at[0] * 100}% ${under ? "35%" : "-135%"}`;
  return html`<span class="tag ${tone}" style=${{ ...position(at), translate }}>${children}</span>`;
}

/** A canvas that `paint(context)` fills whenever `source` changes. */
export function Canvas({ width, height, source, paint, ...rest }) {
  const canvas = useRef();
  useLayoutEffect(() => {
    const context = canvas.current.getContext("2d");
    context.clearRect(0, 0, width, height);
    paint(context);
  }, [source, width, height]);
  return html`<canvas class="layer" ref=${canvas} width=${width} height=${height} ...${rest} />`;
}

export const Bitmap = ({ bitmap, label }) => html`
  <${Canvas} width=${bitmap.width} height=${bitmap.height} source=${bitmap} role="img"
    aria-label=${label} paint=${(context) => context.drawImage(bitmap, 0, 0)} />
`;

/** One path for any number of dots: a stroke of no length with round ends. */
export const dots = (points) => points.map(([x, y]) => `M${x} ${y}h0`).join("");

export const Heads = ({ heads }) => html`
  <${Shapes}>
    <path d=${dots(heads)} stroke="#000" stroke-width=${heads.length > 400 ? 4.5 : 7.5} />
    <path d=${dots(heads)} stroke="#5ff2ff" stroke-width=${heads.length > 400 ? 3 : 5} />
  <//>
`;

/** The calibration's grid on the floor, and people of the stated height standing on it. */
export function CalibrationCheck({ preview, aspect }) {
  const body = "M-.05-.86h.1l.08.05l.03.33h-.05l-.02-.2l-.01.68h-.07l-.01-.45l-.01.45h-.07";
  const person = `${body}l-.01-.68l-.02.2h-.05l.03-.33zM0-1a.06 .065 0 1 0 .001 0z`;
  const standing = ({ feet, head }) => {
    const [dx, dy] = [(feet[0] - head[0]) * aspect, feet[1] - head[1]];
    return `matrix(${[dy / aspect, -dx, dx / aspect, dy, ...feet]})`;
  };
  return html`
    <${Shapes}>
      <path class="grid-line" d=${preview.grid.map(([from, to]) => `M${from}L${to}`).join("")} />
      ${preview.figures.map((one) => html`<path class="figure" d=${person} transform=${standing(one)} />`)}
    <//>
  `;
}
