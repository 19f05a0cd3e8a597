// How the drawing area is worked, in words.

import { html } from "../core/view.js";

export const KeysHint = ({ drawing, fixed = false }) => html`
  <p class="hint keys">
    ${drawing
      ? html`
          Click each corner${!fixed && ", then the first one again"}. By keyboard: the arrows move the
          cross, <kbd>Space</kbd> sets a corner, <kbd>Backspace</kbd> takes it back${!fixed && html`, <kbd>Enter</kbd> finishes`},
          and <kbd>Esc</kbd> gives up.
        `
      : html`
          Drag a corner or the whole shape.${!fixed && " Drag a small dot to add a corner; double-click a corner to delete it."}${" "}
          By keyboard: <kbd>Tab</kbd> to a corner and use the arrows (faster with <kbd>Shift</kbd>)${!fixed && html`, <kbd>+</kbd> or <kbd>Delete</kbd>`}.
        `}
  </p>
`;
