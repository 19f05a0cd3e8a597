// Alerts in a table, and the button that acknowledges one.

import { may, path } from "../core/api.js";
import { between, dateTime, figure } from "../core/format.js";
import { acknowledge, cameraName } from "../core/live.js";
import { useAction } from "../core/requests.js";
import { LEVELS } from "../core/standing.js";
import { html } from "../core/view.js";
import { Badge } from "./states.js";
import { Table } from "./table.js";

export function AcknowledgeButton({ alert }) {
  const action = useAction(() => acknowledge(alert));
  if (alert.acknowledged_at || !may("operator")) return null;
  // The second click of a double click would land on the next alert's button.
  const onClick = (event) => event.detail < 2 && action.run();
  return html`
    ${action.error && html`<span role="alert">Not acknowledged: ${action.error.message}</span>`}
    <button class="small" aria-busy=${action.busy} onClick=${onClick}>Acknowledge</button>
  `;
}

export const lasted = (alert) =>
  alert.resolved_at ? `Resolved after ${between(alert.opened_at, alert.resolved_at)}` : "Open";

const state = (alert) => html`
  <div>
    ${alert.state === "open" ? html`<strong>Open</strong>` : lasted(alert)}
    ${alert.silenced && ", silenced"}
    ${alert.acknowledged_at && html`<div class="hint">Acknowledged by ${alert.acknowledged_by}</div>`}
  </div>
`;

const COLUMNS = {
  Severity: (alert) => html`<${Badge} ...${LEVELS[alert.severity]} />`,
  Alert: (alert) => html`
    <div>
      <a href=${path`#/alerts/${alert.id}`}>${alert.message}</a>
      <div class="hint">${cameraName(alert.camera)}</div>
    </div>
  `,
  Opened: (alert) => html`<span class="nowrap">${dateTime(alert.opened_at)}</span>`,
  Peak: (alert) => html`<span class="nowrap">${figure(alert.metric, alert.peak)}</span>`,
  State: state,
  Actions: (alert) =>
    alert.state === "open" && html`<div class="row"><${AcknowledgeButton} alert=${alert} /></div>`,
};

export const AlertTable = ({ alerts, more }) =>
  html`<${Table} label="Alerts" columns=${COLUMNS} rows=${alerts} more=${more} />`;
