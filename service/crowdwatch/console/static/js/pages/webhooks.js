// The receivers of alert events, and their delivery logs.

import { getAll, path, post, remove } from "../core/api.js";
import { useCell } from "../core/cell.js";
import { dateTime, nameOf } from "../core/format.js";
import { cameraName, cameras } from "../core/live.js";
import { useAction, useLoad, usePages } from "../core/requests.js";
import { html, useState } from "../core/view.js";
import { ConfirmButton, SecretDialog } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { Badge, Empty, Failure, Loaded, Notice } from "../parts/states.js";
import { Table } from "../parts/table.js";
import { WebhookForm } from "./webhook-form.js";

const STATES = {
  delivered: { tone: "normal", icon: "check", label: "Delivered" },
  pending: { tone: "warning", icon: "warning", label: "Pending" },
  failed: { tone: "critical", icon: "critical", label: "Failed" },
};

const answer = (delivery) =>
  delivery.error ?? (delivery.status_code && `HTTP ${delivery.status_code}`);

function Deliveries({ address }) {
  const log = usePages(`${address}/deliveries`, {}, { everyS: 3 });
  const again = useAction(({ id }) =>
    post(address + path`/deliveries/${id}/redeliver`).then(log.reload),
  );
  const columns = {
    State: (delivery) => html`<${Badge} ...${STATES[delivery.state]} />`,
    Event: ({ event }) =>
      html`<div>${event.type}<div class="hint">${event.data?.message}</div></div>`,
    Tried: (delivery) => dateTime(delivery.attempted_at),
    Attempts: (delivery) => delivery.attempts,
    Answer: answer,
    Actions: (delivery) =>
      delivery.state !== "pending" &&
      html`<div class="row"><button class="small" onClick=${() => again.run(delivery)}>Send again</button></div>`,
  };
  const table = (rows) =>
    rows.length
      ? html`<${Table} label="Deliveries" columns=${columns} rows=${rows} more=${log.more} />`
      : html`<p class="soft">Nothing has been sent yet.</p>`;
  return html`<${Failure} error=${again.error} /><div><${Loaded} from=${log}>${table}<//></div>`;
}

function describe(webhook) {
  const parts = [
    webhook.url,
    webhook.format === "slack" && "Slack format",
    webhook.min_severity === "critical" ? "critical only" : "warning and critical",
    webhook.cameras.map(cameraName).join(", ") || "all cameras",
  ];
  return parts.filter(Boolean).join(" · ");
}

function Webhook({ webhook, onEdit, onChanged }) {
  const address = path`webhooks/${webhook.id}`;
  const [logOpen, setLogOpen] = useState(false);
  const test = useAction(() => post(`${address}/test`));
  const enable = useAction(() => post(`${address}/enable`).then(() => onChanged()));
  const taken = test.result?.state === "delivered";
  return html`
    <section class="card stack tight" aria-label=${nameOf(webhook)}>
      <div class="row">
        <div class="title"><h2>${nameOf(webhook)}</h2><p class="hint">${describe(webhook)}</p></div>
        <button class="small" aria-busy=${test.busy} onClick=${test.run}>Send a test</button>
        <button class="small" aria-expanded=${logOpen} onClick=${() => setLogOpen(!logOpen)}>Deliveries</button>
        ${
          webhook.origin === "config"
            ? html`<${Badge} tone="quiet" icon="lock" label="Read-only: from the config file" />`
            : html`
              <button class="small" onClick=${onEdit}>Edit</button>
              <${ConfirmButton} kind="small" verb="Rotate secret" title="Make a new signing secret?"
                onConfirm=${() => post(`${address}/rotate`).then(onChanged)}>
                For 24 hours, deliveries are signed with both the old secret and the new one.
              <//>
              <${ConfirmButton} verb="Delete" title="Delete ${nameOf(webhook)}?"
                onConfirm=${() => remove(address).then(onChanged)}>
                It gets no more alerts. Its pending deliveries and its log are dropped.
              <//>
            `
        }
      </div>
      ${
        webhook.disabled &&
        html`
        <${Notice} tone="critical">
          Disabled, because the receiver answered 410. It gets no alerts.${" "}
          <button class="small" onClick=${enable.run}>Enable</button>
        <//>
      `
      }
      <${Failure} error=${test.error ?? enable.error} />
      ${
        test.result &&
        html`
        <${Notice} tone=${taken ? "normal" : "critical"}>
          ${taken ? "The receiver took the test" : "The test failed"}: ${answer(test.result)}
        <//>
      `
      }
      ${logOpen && html`<${Deliveries} address=${address} />`}
    </section>
  `;
}

export function Webhooks() {
  useCell(cameras);
  const list = useLoad(() => getAll("webhooks"), [], { everyS: 15 });
  const [editing, setEditing] = useState(null);
  const [secret, setSecret] = useState(null);
  const changed = (reply) => {
    setSecret(reply?.format === "slack" ? null : reply?.secret);
    list.reload();
  };
  const cards = (webhooks) =>
    webhooks.length
      ? webhooks.map(
          (one) =>
            html`<${Webhook} key=${one.id} webhook=${one} onEdit=${() => setEditing(one)} onChanged=${changed} />`,
        )
      : html`
          <section class="card">
            <${Empty} icon="send" title="No webhooks yet">
              <p>A webhook sends each alert to another system, such as Slack or a pager.</p>
            <//>
          </section>
        `;
  return html`
    <div class="stack">
      <div class="row">
        <h1 class="title">Webhooks</h1>
        <button class="primary" onClick=${() => setEditing({})}><${Icon} name="plus" />Add a webhook</button>
      </div>
      <${Loaded} from=${list}>${cards}<//>
      ${editing && html`<${WebhookForm} saved=${editing} onSaved=${changed} onClose=${() => setEditing(null)} />`}
      ${
        secret &&
        html`
        <${SecretDialog} title="Signing secret" secret=${secret} onClose=${() => setSecret(null)}>
          The receiver checks each delivery with it.
        <//>
      `
      }
    </div>
  `;
}
