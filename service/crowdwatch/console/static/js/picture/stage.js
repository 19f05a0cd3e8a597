// A box of the picture's own shape, so that layers line up with it.

import { capital } from "../core/format.js";
import { cameraStanding } from "../core/standing.js";
import { html, useRef } from "../core/view.js";
import { Icon } from "../parts/icon.js";
import { Bitmap } from "./layers.js";

export const aspectOf = ({ bitmap }) => bitmap.width / bitmap.height;

/** What stands in for a picture: why the camera is blind, or else that one is on its way. */
export function Cover({ reading, brief = false }) {
  if (!reading || reading.status === "ok") {
    return html`<div class="layer cover">Waiting for a picture…</div>`;
  }
  return html`
    <div class="layer cover blind">
      <${Icon} name="blind" />
      <strong>${cameraStanding(reading).label}</strong>
      <p class=${brief ? "brief" : ""}>${capital(reading.detail ?? "Nobody is being counted.")}</p>
    </div>
  `;
}

export function Stage({ frame, reading, children }) {
  const aspect = useRef(16 / 9);
  if (frame) aspect.current = aspectOf(frame);
  return html`
    <div class="stage" style=${{ "--aspect": aspect.current }}>
      ${
        frame
          ? html`<${Bitmap} bitmap=${frame.bitmap} label="The camera's picture" />`
          : html`<${Cover} reading=${reading} />`
      }
      ${children}
    </div>
  `;
}
