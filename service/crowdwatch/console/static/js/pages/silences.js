// Timed silences: the list, and the button that starts one.

import { get, may, path, post, remove } from "../core/api.js";
import { useCell } from "../core/cell.js";
import { dateTime, metricLabel, zoneName } from "../core/format.js";
import { cameraById, cameraName, cameraOptions, cameras } from "../core/live.js";
import { useLoad } from "../core/requests.js";
import { go } from "../core/router.js";
import { html, useState } from "../core/view.js";
import { ConfirmButton, FormDialog } from "../parts/dialog.js";
import { SelectField, TextField, binder } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Empty, Loaded } from "../parts/states.js";
import { Table } from "../parts/table.js";
import { withoutBlanks, zonesOf } from "../setup/draft.js";
import { KINDS } from "./alerts.js";

const DURATIONS = [
  [900, "15 minutes"],
  [3600, "1 hour"],
  [4 * 3600, "4 hours"],
  [12 * 3600, "12 hours"],
  [86400, "1 day"],
  [7 * 86400, "7 days"],
];

function SilenceDialog({ about, onDone, onClose }) {
  const [silence, setSilence] = useState({ ...about, duration_s: 900 });
  const bind = binder(silence, setSilence);
  const camera = cameraById(silence.camera);
  const zones = camera ? zonesOf(camera).map((zone) => [zone.id, zoneName(zone)]) : [];
  return html`
    <${FormDialog} title="Silence alerts" verb="Start the silence" onClose=${onClose}
      onSubmit=${() => post("silences", withoutBlanks(silence)).then(onDone)}>
      <p class="soft">They are still recorded and shown, but make no sound and are sent to nobody.</p>
      <div class="fields">
        <${SelectField} label="Camera" options=${cameraOptions("All cameras")} value=${silence.camera}
          onChange=${(id) => setSilence({ ...silence, camera: id, zone: null })} />
        <${SelectField} label="Zone" options=${[["", "Any"], ...zones]} ...${bind("zone")} />
        <${SelectField} label="Kind" options=${KINDS} ...${bind("metric")} />
      </div>
      <${SelectField} label="For" options=${DURATIONS} ...${bind("duration_s")} />
      <${TextField} label="Reason" maxlength="1000" ...${bind("reason")} />
    <//>
  `;
}

export function SilenceButton({ about = {}, onDone = () => go("#/silences") }) {
  const [open, setOpen] = useState(false);
  if (!may("operator")) return null;
  return html`
    <button onClick=${() => setOpen(true)}><${Icon} name="silence" />Silence…</button>
    ${open && html`<${SilenceDialog} about=${about} onDone=${onDone} onClose=${() => setOpen(false)} />`}
  `;
}

const scope = ({ camera, zone, metric }) =>
  [camera ? cameraName(camera) : "All cameras", zone, metric && metricLabel(metric)]
    .filter(Boolean)
    .join(" · ");

export function Silences() {
  useCell(cameras);
  const list = useLoad(() => get("silences"), [], { everyS: 10 });
  const columns = {
    Covers: scope,
    Until: (silence) => dateTime(silence.until),
    By: (silence) => silence.created_by,
    Reason: (silence) => silence.reason,
    Actions: (silence) =>
      may("operator") &&
      html`
        <div class="row">
          <${ConfirmButton} kind="small" verb="End now" title="End this silence?"
            onConfirm=${() => remove(path`silences/${silence.id}`).then(list.reload)}>
            The alerts that it covers will sound and be sent again.
          <//>
        </div>
      `,
  };
  const table = ({ items }) =>
    items.length
      ? html`<${Table} label="Silences" columns=${columns} rows=${items} />`
      : html`
          <${Empty} icon="silence" title="Nothing is silenced">
            <p>A silence holds alerts back for a set time, such as while a camera is cleaned.</p>
          <//>
        `;
  return html`
    <div class="stack">
      <div class="row"><h1 class="title">Silences</h1><${SilenceButton} onDone=${list.reload} /></div>
      <section class="card"><${Loaded} from=${list}>${table}<//></section>
    </div>
  `;
}
