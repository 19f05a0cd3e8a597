// Adds or edits a webhook. Write-only values that are left empty stay as they are.

import { path, send } from "../core/api.js";
import { cameraName, cameras } from "../core/live.js";
import { html, useState } from "../core/view.js";
import { FormDialog } from "../parts/dialog.js";
import { Check, SelectField, TextField, binder } from "../parts/fields.js";

const FORMATS = [
  ["standard", "Standard Webhooks"],
  ["slack", "Slack"],
];
const SEVERITIES = [
  ["warning", "Warning and critical"],
  ["critical", "Critical only"],
];

function parseHeaders(text) {
  const lines = text.split("\n").filter((line) => line.trim());
  const pairs = lines.map((line, index) => {
    const match = line.match(/^([^:]+):(.*)$/);
    if (!match) throw new Error(`Write header ${index + 1} as “Name: value”.`);
    return [match[1].trim(), match[2].trim()];
  });
  return Object.fromEntries(pairs);
}

/** `saved` is empty for a new one. */
export function WebhookForm({ saved, onSaved, onClose }) {
  const [form, setForm] = useState({
    format: "standard",
    min_severity: "warning",
    cameras: [],
    ...saved,
    url: "",
    headers: "",
  });
  const bind = binder(form, setForm);
  const ids = new Set([...(cameras.value ?? []).map(({ id }) => id), ...(saved.cameras ?? [])]);
  const stored = saved.header_names?.join(", ");

  async function save() {
    const { name, format, min_severity } = form;
    const body = { name: name || null, format, min_severity, cameras: form.cameras };
    if (form.url.trim()) body.url = form.url;
    if (form.headers.trim() || form.dropHeaders) body.headers = parseHeaders(form.headers);
    onSaved(
      await (saved.id
        ? send("PATCH", path`webhooks/${saved.id}`, body)
        : send("POST", "webhooks", body)),
    );
  }

  const choose = (id) => (wanted) =>
    setForm({
      ...form,
      cameras: [...form.cameras.filter((one) => one !== id), ...(wanted ? [id] : [])],
    });

  return html`
    <${FormDialog} title=${saved.id ? "Edit the webhook" : "Add a webhook"} verb="Save" onSubmit=${save} onClose=${onClose}>
      <${TextField} label="Name" maxlength="200" ...${bind("name")} />
      <${TextField} label="Address" required=${!saved.id} inputmode="url" ...${bind("url")}
        placeholder=${saved.id ? `${saved.url}/…` : "https://example.org/hook"}
        hint=${saved.id ? "Leave it empty to keep it." : "Its path is never shown again."} />
      <div class="fields">
        <${SelectField} label="Format" options=${FORMATS} ...${bind("format")} />
        <${SelectField} label="Send" options=${SEVERITIES} ...${bind("min_severity")} />
      </div>
      <fieldset hidden=${!ids.size}>
        <legend>Cameras <span class="hint">With none ticked, it gets the alerts of all.</span></legend>
        <div class="choices">
          ${[...ids].map(
            (id) =>
              html`<${Check} label=${cameraName(id)} value=${form.cameras.includes(id)} onChange=${choose(id)} />`,
          )}
        </div>
      </fieldset>
      <${TextField} label="Extra headers" tag="textarea" rows="2" placeholder="Name: value" ...${bind("headers")}
        hint=${stored ? `Stored: ${stored}. What you type replaces them.` : "One a line. The values are never shown again."} />
      ${stored && html`<${Check} label="Remove the stored headers" ...${bind("dropHeaders")} />`}
    <//>
  `;
}
