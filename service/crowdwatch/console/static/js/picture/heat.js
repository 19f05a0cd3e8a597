// Where heads bunch in the picture. It is not a density, so it avoids the colours of the levels.

import { html } from "../core/view.js";
import { Canvas } from "./layers.js";

const COLUMNS = 128;
const RADIUS = 8;
/** The scale ends here or at the fullest place, so that a few people never look like a crowd. */
const FULL_AT = 8;

function heatImage(heads, rows) {
  const heat = new Float32Array(COLUMNS * rows);
  for (const [x, y] of heads) {
    const [cx, cy] = [Math.floor(x * COLUMNS), Math.floor(y * rows)];
    for (let row = Math.max(cy - RADIUS, 0); row < Math.min(cy + RADIUS, rows); row++) {
      for (let col = Math.max(cx - RADIUS, 0); col < Math.min(cx + RADIUS, COLUMNS); col++) {
        const nearness = 1 - ((col - cx) ** 2 + (row - cy) ** 2) / RADIUS ** 2;
        if (nearness > 0) heat[row * COLUMNS + col] += nearness ** 2;
      }
    }
  }
  const full = heat.reduce((a, b) => Math.max(a, b), FULL_AT);
  const image = new ImageData(COLUMNS, rows);
  heat.forEach((value, index) => {
    const share = value / full;
    const opacity = 150 * Math.min(share * 2.5, 1);
    image.data.set([40 + 260 * share, 90 - 30 * share, 255 - 60 * share, opacity], index * 4);
  });
  return image;
}

export function Heat({ heads, aspect }) {
  const rows = Math.ceil(COLUMNS / aspect);
  return html`
    <${Canvas} width=${COLUMNS} height=${rows} source=${heads} data-layer="heat"
      paint=${(context) => context.putImageData(heatImage(heads, rows), 0, 0)} />
  `;
}
