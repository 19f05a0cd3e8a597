// Named keys, and the audit log.

import { get, path, post, remove } from "../core/api.js";
import { dateTime } from "../core/format.js";
import { useLoad, usePages } from "../core/requests.js";
import { html, useState } from "../core/view.js";
import { ConfirmButton, FormDialog, SecretDialog } from "../parts/dialog.js";
import { SelectField, TextField, binder } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Empty, Loaded } from "../parts/states.js";
import { Table } from "../parts/table.js";
import { Tabs } from "../parts/tabs.js";

const TABS = { "#/access": "Keys", "#/access/audit": "Audit log" };
const ROLES = [
  ["viewer", "Viewer: watches"],
  ["operator", "Operator: also acknowledges and silences"],
  ["admin", "Admin: also sets up"],
  ["metrics", "Metrics: only for Prometheus"],
];
const AUDIT_COLUMNS = {
  Time: (entry) => html`<span class="nowrap">${dateTime(entry.time)}</span>`,
  Who: (entry) => entry.actor,
  Action: (entry) => entry.action,
  On: (entry) => entry.target,
  Detail: (entry) => entry.detail,
  From: (entry) => entry.address,
};

function NewKey({ onMade, onClose }) {
  const [key, setKey] = useState({ name: "", role: "operator" });
  const bind = binder(key, setKey);
  return html`
    <${FormDialog} title="Make a key" verb="Make the key" onClose=${onClose}
      onSubmit=${() => post("keys", key).then(onMade)}>
      <${TextField} label="Name" required maxlength="64" pattern="[A-Za-z0-9][A-Za-z0-9_.\\-]*" ...${bind("name")}
        hint="Who or what uses it, in letters, digits, dots and dashes. The audit log shows it." />
      <${SelectField} label="Role" options=${ROLES} ...${bind("role")} />
    <//>
  `;
}

function Keys() {
  const list = useLoad(() => get("keys"), []);
  const [making, setMaking] = useState(false);
  const [made, setMade] = useState(null);
  const onMade = (key) => {
    setMade(key);
    list.reload();
  };
  const columns = {
    Name: (key) => key.name,
    Role: (key) => key.role,
    Made: (key) => dateTime(key.created_at),
    Actions: (key) => html`
      <div class="row">
        <${ConfirmButton} verb="Revoke" title="Revoke ${key.name}?"
          onConfirm=${() => remove(path`keys/${key.name}`).then(list.reload)}>
          Every screen and program that uses it is signed out at once, and sees no more alerts.
        <//>
      </div>
    `,
  };
  const table = ({ items }) =>
    items.length
      ? html`<${Table} label="Keys" columns=${columns} rows=${items} rowKey=${(key) => key.name} />`
      : html`
          <${Empty} icon="key" title="No named keys yet">
            <p>Give each person a key of their own, so that the audit log can say who did what.</p>
          <//>
        `;
  return html`
    <div class="row">
      <p class="hint title">The server's own admin key is not listed here.</p>
      <button class="primary" onClick=${() => setMaking(true)}><${Icon} name="plus" />Make a key</button>
    </div>
    <section class="card"><${Loaded} from=${list}>${table}<//></section>
    ${making && html`<${NewKey} onMade=${onMade} onClose=${() => setMaking(false)} />`}
    ${made && html`<${SecretDialog} title="The key ${made.name}" secret=${made.key} onClose=${() => setMade(null)} />`}
  `;
}

function AuditLog() {
  const log = usePages("audit", {}, { everyS: 15 });
  const table = (rows) =>
    html`<${Table} label="Audit log" columns=${AUDIT_COLUMNS} rows=${rows} rowKey=${(_, n) => n} more=${log.more} />`;
  return html`<section class="card"><${Loaded} from=${log}>${table}<//></section>`;
}

export const Access = ({ tab }) => html`
  <div class="stack">
    <h1>Access</h1>
    <${Tabs} label="Access" tabs=${TABS} current=${tab === "audit" ? "#/access/audit" : "#/access"} />
    <${tab === "audit" ? AuditLog : Keys} />
  </div>
`;
