// Calibration by four corners or by the camera's angles, checked against a grid and figures.

import { post } from "../core/api.js";
import { useCell } from "../core/cell.js";
import { readingOf } from "../core/live.js";
import { useLoad } from "../core/requests.js";
import { html } from "../core/view.js";
import { Check, Choice, NumberField } from "../parts/fields.js";
import { Failure, Notice } from "../parts/states.js";
import { useFrame } from "../picture/feeds.js";
import { halfway } from "../picture/geometry.js";
import { CalibrationCheck, Tag } from "../picture/layers.js";
import { ShapeEditor } from "../picture/shape-editor.js";
import { Stage, aspectOf } from "../picture/stage.js";
import { inPlainWords } from "./draft.js";
import { KeysHint } from "./keys-hint.js";
import { calibrationFrom, nextStep, surveyOf } from "./survey.js";

const METHODS = [
  ["corners", "Four corners"],
  ["angles", "Camera angles"],
  ["none", "None"],
];
const SIDES = ["ab", "bc", "cd", "da"];

function Corners({ survey, measure }) {
  const names = survey.rectangle ? SIDES.slice(0, 2) : [...SIDES, "ac"];
  return html`
    <p class="hint">
      Click four marks on the floor, in order around a large shape whose sides you know, such as
      paving or painted lines.
    </p>
    <${Check} label="They form a rectangle" value=${survey.rectangle} onChange=${(rectangle) => measure({ rectangle })} />
    <div class="fields">
      ${names.map(
        (name) => html`
          <${NumberField} key=${name} label="${[...name.toUpperCase()].join(" to ")} (m)" value=${survey[name]}
            onChange=${(value) => measure({ [name]: value })} />
        `,
      )}
    </div>
    ${
      survey.corners.length > 0 &&
      html`<div><button class="small" onClick=${() => measure({ corners: [] })}>Place the corners again</button></div>`
    }
  `;
}

function Form({ survey, change, measure }) {
  const bind = (name) => ({ value: survey[name], onChange: (value) => change({ [name]: value }) });
  const { method } = survey;
  if (method === "none") {
    return html`
      <p class="soft">
        Without a calibration, people are counted but there is no density, hotspot or floor plan.
        Four corners take about a minute.
      </p>
    `;
  }
  return html`
    ${method === "corners" && html`<${Corners} survey=${survey} measure=${measure} />`}
    ${method === "points" && html`<p class="soft">Calibrated through the API, from ${survey.points.length} floor points.</p>`}
    <div class="fields">
      ${
        method === "angles" &&
        html`
        <${NumberField} label="Tilt (°)" hint="Below the horizon." ...${bind("tilt_deg")} />
        <${NumberField} label="Field of view (°)" hint="From side to side." ...${bind("hfov_deg")} />
      `
      }
      <${NumberField} label="Camera height (m)" hint=${method !== "angles" && "Only from overhead."}
        ...${bind("camera_height_m")} />
      <${NumberField} label="Head height (m)" placeholder="1.7" ...${bind("head_height_m")} />
    </div>
  `;
}

const Verdict = ({ preview }) => html`
  <dl class="facts">
    <div><dt>Height</dt><dd>${preview.camera_height_m.toFixed(1)} m</dd></div>
    <div><dt>Tilt</dt><dd>${preview.tilt_deg.toFixed(0)}°</dd></div>
    <div><dt>Field of view</dt><dd>${preview.hfov_deg.toFixed(0)}°</dd></div>
    ${preview.error_m != null && html`<div><dt>Fit error</dt><dd>${preview.error_m.toFixed(2)} m</dd></div>`}
  </dl>
  <${Notice}>
    Check it by eye. Each square should be ${preview.grid_step_m} m wide and lie flat on the floor, and
    the yellow figures should be as tall as the people near them.
  <//>
`;

const SideLengths = ({ survey: { corners, rectangle, ...lengths } }) => html`
  <div class="layer labels">
    ${SIDES.slice(0, rectangle ? 2 : 4).map(
      (side, n) =>
        typeof lengths[side] === "number" &&
        html`<${Tag} at=${halfway(corners[n], corners[(n + 1) % 4])}>${lengths[side]} m<//>`,
    )}
  </div>
`;

export function Calibration({ draft, locked }) {
  const reading = useCell(readingOf(draft.saved.id));
  const frame = useFrame(draft.saved, 1);
  const survey = draft.camera.survey ?? surveyOf(draft.saved.calibration);
  const image_size = frame?.image_size ?? survey.image_size;
  const change = (fields) => draft.edit({ survey: { ...survey, image_size, ...fields } });
  const measure = (fields) => change({ ...fields, points: undefined });
  const choose = (method) => {
    if (method === survey.method) return;
    // A height that was typed for one method would silently bind the other.
    (survey.method === "points" ? measure : change)({ method, camera_height_m: null });
  };

  const ready = survey.method !== "none" && !nextStep(survey) && Boolean(image_size);
  const check = useLoad(
    async () =>
      ready
        ? post("calibration/preview", { calibration: await calibrationFrom(survey), image_size })
        : null,
    [survey, image_size],
    { delayS: 0.15 },
  );
  const withCorners = survey.method === "corners";
  const drawing = survey.corners.length < 4;

  return html`
    <div class="split">
      <div class="card stack tight">
        <${Stage} frame=${frame} reading=${reading}>
          ${frame && check.data && html`<${CalibrationCheck} preview=${check.data} aspect=${aspectOf(frame)} />`}
          ${withCorners && !drawing && html`<${SideLengths} survey=${survey} />`}
          ${
            withCorners &&
            !locked &&
            html`
            <${ShapeEditor} points=${survey.corners} names="ABCD" drawing=${drawing} kind="survey"
              onChange=${(corners) => measure({ corners })} onCancel=${draft.undo} />
          `
          }
        <//>
        ${withCorners && !locked && html`<${KeysHint} drawing=${drawing} fixed />`}
      </div>
      <div class="card stack">
        <fieldset class="stack" disabled=${locked}>
          <${Choice} label="Method" options=${METHODS} value=${survey.method} onChange=${choose} />
          <${Form} survey=${survey} change=${change} measure=${measure} />
        </fieldset>
        ${nextStep(survey) && html`<${Notice}>${nextStep(survey)}<//>`}
        <${Failure} error=${check.error && inPlainWords(check.error)} />
        ${check.data && html`<${Verdict} preview=${check.data} />`}
      </div>
    </div>
  `;
}
