// A camera's set-up: four steps that share one draft and one Save.

import { may, path, remove } from "../core/api.js";
import { nameOf } from "../core/format.js";
import { refreshCameras } from "../core/live.js";
import { useAction } from "../core/requests.js";
import { go, useUnsavedWarning } from "../core/router.js";
import { html } from "../core/view.js";
import { ConfirmButton } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { Failure, Notice } from "../parts/states.js";
import { Tabs } from "../parts/tabs.js";
import { Calibration } from "./calibration.js";
import { ConnectionFields, ConnectionTest } from "./connection.js";
import { useDraft } from "./draft.js";
import { Rules } from "./rules.js";
import { Zones } from "./zones.js";

function Connection({ draft, locked }) {
  const { camera, edit } = draft;
  const deleteCamera = async () => {
    await remove(path`cameras/${camera.id}`);
    await refreshCameras();
    go("#/");
  };
  return html`
    <div class="card stack narrow">
      <fieldset class="stack" disabled=${locked}><${ConnectionFields} camera=${camera} edit=${edit} /></fieldset>
      ${may("admin") && html`<${ConnectionTest} camera=${camera} />`}
      ${
        !locked &&
        html`
        <div class="row rule">
          <p class="hint grow">Its id is <code>${camera.id}</code>.</p>
          <${ConfirmButton} verb="Delete the camera" title="Delete ${nameOf(draft.saved)}?" onConfirm=${deleteCamera}>
            Nothing will watch its view. Its zones, calibration and history are erased, and its past alerts stay.
          <//>
        </div>
      `
      }
    </div>
  `;
}

const STEPS = {
  connection: ["Connection", Connection],
  calibration: ["Calibration", Calibration],
  zones: ["Zones and masks", Zones],
  rules: ["Rules", Rules],
};

function SaveBar({ draft }) {
  const save = useAction(() => draft.save().then(() => true));
  const clearing = (action) => () => {
    save.reset();
    action();
  };
  const idle = save.result ? "Saved, and in force now." : "No changes.";
  return html`
    <div class="card save-bar stack tight ${draft.dirty ? "dirty" : ""}">
      <${Failure} error=${draft.dirty && save.error} />
      <div class="row">
        <span class="grow ${draft.dirty ? "" : "soft"}" role="status">${draft.dirty ? "Unsaved changes" : idle}</span>
        <button disabled=${!draft.dirty} onClick=${clearing(draft.undo)}><${Icon} name="undo" />Undo</button>
        <button disabled=${!draft.dirty} onClick=${clearing(draft.discard)}>Discard</button>
        <button class="primary" disabled=${!draft.dirty} aria-busy=${save.busy} onClick=${save.run}>Save</button>
      </div>
    </div>
  `;
}

export function Setup({ camera, step }) {
  const draft = useDraft(camera);
  const base = path`#/cameras/${camera.id}/setup`;
  useUnsavedWarning(draft.dirty, base);
  const current = Object.hasOwn(STEPS, step) ? step : "connection";
  const tabs = Object.entries(STEPS).map(([name, [label]]) => [`${base}/${name}`, label]);
  const fromFile = camera.origin === "config";
  const locked = fromFile || !may("admin");
  return html`
    <div class="stack setup">
      <div class="row">
        <h1 class="title">Set-up of ${nameOf(camera)}</h1>
        <a class="button" href=${path`#/cameras/${camera.id}`}><${Icon} name="camera" />Watch it live</a>
      </div>
      ${
        locked &&
        html`
        <${Notice} tone="quiet">
          <strong>Read-only.</strong>${" "}
          ${
            fromFile
              ? "This camera comes from the server's config file or command line. Change it there."
              : "Changing a camera needs an admin key."
          }
        <//>
      `
      }
      <${Tabs} label="Steps" tabs=${Object.fromEntries(tabs)} current="${base}/${current}" />
      <${STEPS[current][1]} draft=${draft} locked=${locked} />
      ${!locked && html`<${SaveBar} draft=${draft} />`}
    </div>
  `;
}
