// Adds a camera, and leads on to its calibration.

import { path, post } from "../core/api.js";
import { useCell } from "../core/cell.js";
import { idFrom } from "../core/format.js";
import { cameras, refreshCameras } from "../core/live.js";
import { useAction } from "../core/requests.js";
import { go } from "../core/router.js";
import { html, useState } from "../core/view.js";
import { TextField, submitting } from "../parts/fields.js";
import { Failure } from "../parts/states.js";
import { ConnectionFields, ConnectionTest } from "./connection.js";
import { asBody, inPlainWords } from "./draft.js";

export function AddCamera() {
  const [typed, setTyped] = useState({});
  const edit = (fields) => setTyped({ ...typed, ...fields });
  const taken = useCell(cameras)?.map(({ id }) => id) ?? [];
  const suggested = idFrom(typed.name ?? "", "camera", taken);
  const camera = { ...typed, id: typed.id?.trim() || suggested };
  const add = useAction(async () => {
    const { id } = await post("cameras", asBody(camera));
    await refreshCameras();
    go(path`#/cameras/${id}/setup/calibration`);
  });
  return html`
    <form class="stack narrow" onSubmit=${submitting(add.run)}>
      <h1>Add a camera</h1>
      <div class="card stack">
        <${ConnectionFields} camera=${camera} edit=${edit}>
          <${TextField} label="Id" placeholder=${suggested} value=${typed.id} onChange=${(id) => edit({ id })}
            maxlength="64" pattern="[A-Za-z0-9][A-Za-z0-9_.\\-]*"
            hint="Letters, digits, dots and dashes, for webhooks and metrics. It cannot be changed later." />
        <//>
        <${ConnectionTest} camera=${camera} />
      </div>
      <${Failure} error=${add.error && inPlainWords(add.error)} />
      <div class="row">
        <a class="button push" href="#/">Cancel</a>
        <button class="primary" aria-busy=${add.busy}>Add the camera</button>
      </div>
    </form>
  `;
}
