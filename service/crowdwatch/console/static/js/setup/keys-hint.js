// How the drawing area is worked, in words.

import { html } from "../core/view.js";

/** A `fixed` shape has a set number of corners. */
export function KeysHint({ drawing, fixed = false }) {
  const [pointer, keys] = drawing
    ? [
        fixed ? "Click each corner." : "Click each corner, and then the first one again.",
        {
          Arrows: "move the cross",
          Space: "sets a corner",
          Backspace: "takes it back",
          ...(!fixed && { Enter: "finishes" }),
          Esc: "gives up",
        },
      ]
    : [
        fixed
          ? "Drag a corner or the whole shape."
          : "Drag a corner or the shape. Drag a small dot to add a corner, and double-click one to delete it.",
        {
          Tab: "picks a corner",
          Arrows: "move it",
          Shift: "moves it faster",
          ...(!fixed && { "+": "adds one", Delete: "deletes it" }),
        },
      ];
  return html`
    <div class="hint">
      <p>${pointer}</p>
      <p class="row by-keyboard">
        ${Object.entries(keys).map(([key, does]) => html`<span><kbd>${key}</kbd> ${does}</span>`)}
      </p>
    </div>
  `;
}
