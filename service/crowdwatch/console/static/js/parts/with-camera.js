// Finds the camera that an address names.

import { useCell } from "../core/cell.js";
import { link } from "../core/link.js";
import { cameras } from "../core/live.js";
import { html } from "../core/view.js";
import { Empty, Loading } from "./states.js";

/** Shows `children(cameras)` once they are known. */
export function WithCameras({ children }) {
  const [known, state] = [useCell(cameras), useCell(link)];
  if (known) return children(known);
  if (state !== "lost") return html`<${Loading} />`;
  return html`<${Empty} icon="blind" title="The cameras cannot be read"><p>Trying again…</p><//>`;
}

const missing = (id) => html`
  <${Empty} icon="camera" title="No such camera">
    <p>No camera has the id “${id}”. It may have been deleted.</p>
    <a class="button" href="#/">Back to the wall</a>
  <//>
`;

export const WithCamera = ({ id, children }) => html`
  <${WithCameras}>
    ${(known) => {
      const camera = known.find((one) => one.id === id);
      return camera ? children(camera) : missing(id);
    }}
  <//>
`;
