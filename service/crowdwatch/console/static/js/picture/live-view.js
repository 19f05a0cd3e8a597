// The camera's picture with what was found in it.

import { figure, nameOf, zoneName } from "../core/format.js";
import { zoneStanding } from "../core/standing.js";
import { html, useState } from "../core/view.js";
import { Icon } from "../parts/icon.js";
import { useFrame } from "./feeds.js";
import { lowest, position, topmost } from "./geometry.js";
import { Heat } from "./heat.js";
import { Heads, Outline, Shapes, Tag } from "./layers.js";
import { Stage, aspectOf } from "./stage.js";

const LAYERS = {
  heads: "Heads",
  zones: "Zones",
  heat: "Heat map",
  groups: "Groups",
  hotspot: "Hotspot",
};
/** In these states the picture is current though nobody is counted, and it shows what is wrong. */
const WITH_PICTURE = ["ok", "moved", "obscured"];

function Zones({ camera, reading }) {
  const zones = camera.zones
    .filter((zone) => zone.polygon)
    .map((zone) => ({ ...zone, ...zoneStanding(reading.zones[zone.id]) }));
  return html`
    <${Shapes}>
      ${camera.masks.map((mask) => html`<${Outline} points=${mask} kind="mask" />`)}
      ${zones.map((zone) => html`<${Outline} points=${zone.polygon} kind=${zone.tone} />`)}
    <//>
    <div class="layer labels">
      ${zones.map(
        (zone) => html`
          <${Tag} at=${lowest(zone.polygon)} tone=${zone.tone} below>
            <${Icon} name=${zone.icon} /><span class="clipped">${zoneName(zone)}</span>
            ${reading.zones[zone.id]?.count != null && `· ${reading.zones[zone.id].count}`}
          <//>
        `,
      )}
    </div>
  `;
}

const Groups = ({ groups }) => html`
  <${Shapes}>${groups.map((group) => html`<${Outline} points=${group.outline} kind="group" />`)}<//>
  <div class="layer labels">
    ${groups.map((group) => html`<${Tag} at=${topmost(group.outline)}>Group of ${group.size}<//>`)}
  </div>
`;

const Hotspots = ({ zones }) => html`
  <div class="layer labels">
    ${Object.values(zones)
      .filter((zone) => zone.hotspot)
      .map(
        ({ hotspot, peak_density }) => html`
          <span class="hotspot" style=${position(hotspot.image)}>
            <span class="tag">${figure("peak_density", peak_density)}</span>
          </span>
        `,
      )}
  </div>
`;

export function LiveView({ camera, reading }) {
  const [on, setOn] = useState({ heads: true, zones: true, groups: true, hotspot: true });
  const latest = useFrame(camera, 0.4);
  const frame = WITH_PICTURE.includes(reading.status) ? latest : null;
  const heads = reading.status === "ok" && frame?.heads;
  return html`
    <section class="card stack tight" aria-label="Live picture of ${nameOf(camera)}">
      <${Stage} frame=${frame} reading=${reading}>
        ${heads && on.heat && html`<${Heat} heads=${heads} aspect=${aspectOf(frame)} />`}
        ${heads && on.heads && html`<${Heads} heads=${heads} />`}
        ${frame && on.zones && html`<${Zones} camera=${camera} reading=${reading} />`}
        ${heads && on.groups && html`<${Groups} groups=${reading.groups} />`}
        ${heads && on.hotspot && html`<${Hotspots} zones=${reading.zones} />`}
      <//>
      <div class="row" role="group" aria-label="Layers">
        ${Object.entries(LAYERS).map(
          ([name, label]) => html`
            <button class="small" aria-pressed=${Boolean(on[name])}
              onClick=${() => setOn({ ...on, [name]: !on[name] })}>
              <${Icon} name=${on[name] ? "check" : "plus"} />${label}
            </button>
          `,
        )}
        ${on.heat && html`<span class="hint">Pink is where heads bunch most. It is not a density.</span>`}
      </div>
    </section>
  `;
}
