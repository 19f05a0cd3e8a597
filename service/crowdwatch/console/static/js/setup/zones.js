// Zones and masks, drawn on the camera's picture.

import { useCell } from "../core/cell.js";
import { idFrom, zoneName } from "../core/format.js";
import { readingOf } from "../core/live.js";
import { html, useState } from "../core/view.js";
import { NumberField, SelectField, TextField, binder } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Notice } from "../parts/states.js";
import { useFrame } from "../picture/feeds.js";
import { crossesItself, topmost } from "../picture/geometry.js";
import { Outline, Shapes, Tag } from "../picture/layers.js";
import { ShapeEditor } from "../picture/shape-editor.js";
import { Stage } from "../picture/stage.js";
import { KeysHint } from "./keys-hint.js";

const DRAWN_AROUND = [
  ["floor", "The floor"],
  ["heads", "The heads"],
];
const SCALES = [
  ["walkway", "Walkway"],
  ["queue", "Queue or platform"],
];
const LOOKS = { zones: "info", masks: "mask" };

/** Zones and masks alike, each with the name of its list and its place in it. */
const shapesOf = (camera) => [
  ...camera.zones.map((zone, index) => ({
    list: "zones",
    index,
    points: zone.polygon,
    label: zoneName(zone),
  })),
  ...camera.masks.map((points, index) => ({
    list: "masks",
    index,
    points,
    label: `Mask ${index + 1}`,
  })),
];

function freeId(name, draft, own) {
  const others = [...draft.saved.zones, ...draft.camera.zones].filter((zone) => zone !== own);
  return idFrom(name, "zone", ["all", ...others.map(({ id }) => id)]);
}

function ZoneFields({ draft, index }) {
  const { zones } = draft.camera;
  const zone = zones[index];
  const change = (changed) => draft.edit({ zones: zones.with(index, changed) });
  const bind = binder({ drawn_around: "floor", fruin_scale: "walkway", ...zone }, change);
  // A saved zone keeps its id, which its history and its alerts are filed under.
  const settled = zone.id === "all" || draft.saved.zones.some(({ id }) => id === zone.id);
  const rename = (name) =>
    change({ ...zone, name, id: settled ? zone.id : freeId(name, draft, zone) });
  const statesArea =
    zone.area_m2 != null || (!draft.calibrated && (!zone.polygon || zone.drawn_around === "heads"));
  return html`
    <${TextField} label="Zone name" maxlength="200" value=${zone.name} onChange=${rename} hint="Its id is ${zone.id}." />
    <div class="fields">
      ${zone.polygon && html`<${SelectField} label="Drawn around" options=${DRAWN_AROUND} ...${bind("drawn_around")} />`}
      <${SelectField} label="Fruin scale" options=${SCALES} ...${bind("fruin_scale")} />
    </div>
    ${
      statesArea &&
      html`<${NumberField} label="Floor area (m²)" hint="Gives a mean density without a calibration." ...${bind("area_m2")} />`
    }
  `;
}

function advice({ camera, calibrated }, list) {
  if (list === "masks")
    return "Heads inside a mask are ignored. Use one for posters, screens and mirrors.";
  if (!list && !camera.zones.length)
    return "With no zone, the whole view is one. Once there is a zone, only zones raise alerts.";
  return calibrated
    ? "Draw a zone on the floor. It holds the people who stand in it."
    : "This camera has no calibration, so a zone holds the heads inside it. Draw it around the heads.";
}

export function Zones({ draft, locked }) {
  const { camera, edit } = draft;
  const reading = useCell(readingOf(camera.id));
  const frame = useFrame(draft.saved, 1);
  const [picked, pick] = useState({});
  const [sketch, setSketch] = useState(null);
  const shapes = shapesOf(camera);
  const chosen =
    !sketch && shapes.find(({ list, index }) => list === picked.list && index === picked.index);
  const editing = !locked && (sketch || chosen);
  const others = shapes.filter((shape) => shape.points && shape !== editing);

  function append(list, item) {
    edit({ [list]: [...camera[list], item] });
    pick({ list, index: camera[list].length });
    setSketch(null);
  }

  function finish() {
    if (sketch.list === "masks") return append("masks", sketch.points);
    const name = `Zone ${camera.zones.length + 1}`;
    const drawn_around = draft.calibrated ? "floor" : "heads";
    append("zones", { id: freeId(name, draft), name, polygon: sketch.points, drawn_around });
  }

  function reshape(points) {
    if (sketch) return setSketch({ ...sketch, points });
    const { list, index } = chosen;
    edit({
      [list]: camera[list].with(
        index,
        list === "masks" ? points : { ...camera.zones[index], polygon: points },
      ),
    });
  }

  function removeChosen() {
    edit({ [chosen.list]: camera[chosen.list].toSpliced(chosen.index, 1) });
    pick({});
  }

  const drawButton = (list, label) =>
    html`<button class="small" onClick=${() => setSketch({ list, points: [] })}><${Icon} name="plus" />${label}</button>`;

  const tools = sketch
    ? html`
        <button class="small primary" disabled=${sketch.points.length < 3} onClick=${finish}>Finish</button>
        <button class="small" onClick=${() => setSketch(null)}>Cancel</button>
      `
    : html`
        ${drawButton("zones", "Draw a zone")}${drawButton("masks", "Draw a mask")}
        ${
          !camera.zones.some((zone) => !zone.polygon || zone.id === "all") &&
          html`<button class="small" onClick=${() => append("zones", { id: "all" })}><${Icon} name="plus" />Whole view</button>`
        }
      `;

  return html`
    <div class="split">
      <div class="card stack tight">
        <${Stage} frame=${frame} reading=${reading}>
          <${ShapeEditor} points=${editing?.points ?? []} kind=${LOOKS[editing?.list]} drawing=${Boolean(sketch)}
            onChange=${reshape} onFinish=${finish} onCancel=${() => setSketch(null)}>
            <${Shapes}>
              ${others.map((shape) => html`<${Outline} points=${shape.points} kind=${LOOKS[shape.list]} onClick=${() => pick(shape)} />`)}
            <//>
            <div class="layer labels">
              ${others.map((shape) => html`<${Tag} at=${topmost(shape.points)}><span class="clipped">${shape.label}</span><//>`)}
            </div>
          <//>
        <//>
        ${editing?.points && html`<${KeysHint} drawing=${Boolean(sketch)} />`}
      </div>
      <div class="card stack">
        ${!locked && html`<div class="row">${tools}</div>`}
        <p class="hint">${advice(draft, (sketch || chosen)?.list)}</p>
        <div class="choices" role="group" aria-label="Zones and masks" hidden=${!shapes.length}>
          ${shapes.map(
            (shape) => html`
              <button aria-pressed=${shape === chosen} disabled=${Boolean(sketch)} onClick=${() => pick(shape)}>
                <${Icon} name=${shape.list === "masks" ? "blind" : "zone"} /><span class="clipped">${shape.label}</span>
              </button>
            `,
          )}
        </div>
        ${
          editing?.points &&
          !sketch &&
          crossesItself(editing.points) &&
          html`<${Notice} tone="warning">This outline crosses itself. Move a corner until it does not.<//>`
        }
        ${
          chosen &&
          html`
          <fieldset class="stack rule" disabled=${locked}>
            ${chosen.list === "zones" && html`<${ZoneFields} key=${chosen.index} draft=${draft} index=${chosen.index} />`}
            <div>
              <button class="small danger" onClick=${removeChosen}>
                <${Icon} name="trash" />Delete this ${chosen.list === "masks" ? "mask" : "zone"}
              </button>
            </div>
          </fieldset>
        `
        }
      </div>
    </div>
  `;
}
