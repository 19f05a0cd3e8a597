// One alert, with its evidence and timeline. Printed, it is the incident report.

import { get, may, path, serverNow, session } from "../core/api.js";
import { useCell } from "../core/cell.js";
import {
  METRICS,
  UNKNOWN,
  dateTime,
  figure,
  metricLabel,
  zoneName,
  zonedTime,
} from "../core/format.js";
import { acknowledge, cameraById, cameraName, cameras, openAlerts } from "../core/live.js";
import { useAction, useLoad } from "../core/requests.js";
import { LEVELS } from "../core/standing.js";
import { html, useEffect, useState } from "../core/view.js";
import { lasted } from "../parts/alert-table.js";
import { Chart } from "../parts/chart.js";
import { TextField, binder, submitting } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Badge, Failure, Loaded } from "../parts/states.js";
import { SilenceButton } from "./silences.js";

const MOMENTS = {
  "alert.opened": "Opened",
  "alert.escalated": "Became critical",
  "alert.acknowledged": "Acknowledged",
  "alert.repeated": "Sent again, as nobody had acknowledged it",
  "alert.silenced": "Silenced",
  "alert.unsilenced": "Silence ended",
  "alert.resolved": "Resolved",
};
const TONES = {
  "alert.acknowledged": "info",
  "alert.resolved": "normal",
  "alert.silenced": "quiet",
};

async function load(id) {
  const parts = ["", "/timeline", "/readings"].map((part) => get(path`alerts/${id}` + part));
  const [alert, timeline, readings] = await Promise.all(parts);
  return { alert, moments: timeline.items, points: readings.items };
}

function Facts({ alert }) {
  const zone = cameraById(alert.camera)?.zones.find(({ id }) => id === alert.zone);
  const measured = alert.metric in METRICS;
  const facts = {
    Camera:
      alert.camera &&
      html`<a href=${path`#/cameras/${alert.camera}`}>${cameraName(alert.camera)}</a>`,
    Zone: alert.zone && zoneName(zone ?? { id: alert.zone }),
    Kind: metricLabel(alert.metric),
    Threshold: measured && figure(alert.metric, alert.threshold),
    Peak: measured && figure(alert.metric, alert.peak),
    State: lasted(alert) + (alert.silenced ? ", silenced" : ""),
    Opened: zonedTime(alert.opened_at),
    Acknowledged: alert.acknowledged_at
      ? `${zonedTime(alert.acknowledged_at)} by ${alert.acknowledged_by}`
      : UNKNOWN,
    Resolved: zonedTime(alert.resolved_at),
  };
  return html`
    <dl class="card facts wide">
      ${Object.entries(facts).map(([name, value]) => value && html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}
    </dl>
  `;
}

/** The picture is taken a moment after the alert opens, and again when it becomes critical. */
function Snapshot({ alert, attempt }) {
  const [failed, setFailed] = useState(null);
  const source = path`alerts/${alert.id}/snapshot?severity=${alert.severity}&attempt=${attempt}`;
  return html`
    <section class="card stack tight">
      <h2>Snapshot</h2>
      ${
        failed === source
          ? html`<p class="soft">None was taken, or its time to be kept has run out.</p>`
          : html`<img class="evidence" src=${source} onError=${() => setFailed(source)}
            alt="The camera's picture when the alert was raised" />`
      }
    </section>
  `;
}

const Timeline = ({ alert, moments }) => html`
  <section class="card stack">
    <h2>Timeline</h2>
    <ol class="timeline">
      ${moments.map(
        ({ type, time, severity, value, by, note }) => html`
          <li class=${TONES[type] ?? severity}>
            <strong>${MOMENTS[type] ?? type}</strong>
            ${type === "alert.opened" && ` as ${severity}`}${by && ` by ${by}`}
            <p class="hint">${dateTime(time)}${value != null && ` · ${figure(alert.metric, value)}`}</p>
            ${note && html`<p class="note">${note}</p>`}
          </li>
        `,
      )}
    </ol>
  </section>
`;

function AcknowledgeForm({ alert, onDone }) {
  const [words, setWords] = useState({});
  const bind = binder(words, setWords);
  const send = useAction(() =>
    acknowledge(alert, { by: words.by || null, note: words.note || null }).then(onDone),
  );
  return html`
    <form class="card stack on-screen" onSubmit=${submitting(send.run)}>
      <${TextField} label="Your name" placeholder=${session.value?.name} maxlength="200" ...${bind("by")} />
      <${TextField} label="Note" tag="textarea" rows="2" maxlength="2000" ...${bind("note")} />
      <${Failure} error=${send.error} />
      <button class="primary" aria-busy=${send.busy}>Acknowledge with this note</button>
    </form>
  `;
}

function Readings({ alert, points }) {
  const zone = alert.zone ?? points[0]?.zone;
  const metric = alert.metric in METRICS ? alert.metric : "count";
  const own = points.filter((point) => point.zone === zone);
  if (!own.some((point) => point.samples)) return null;
  return html`
    <section class="card stack tight">
      <div class="row">
        <h2 class="grow">Readings around it</h2>
        <a class="button small" href=${path`alerts/${alert.id}/readings?format=csv`} download>
          <${Icon} name="download" />CSV
        </a>
      </div>
      <${Chart} points=${own} metric=${metric} rule=${{ [alert.severity]: alert.threshold }} alerts=${[alert]} />
    </section>
  `;
}

export function Incident({ id }) {
  useCell(cameras);
  const incident = useLoad(() => load(id), [id], { everyS: 5 });
  useEffect(() => openAlerts.listen(incident.reload), []);
  const report = ({ alert, moments, points }) => {
    const { camera, zone, metric } = alert;
    const sinceLastS = (serverNow() - Date.parse(moments.at(-1)?.time)) / 1000;
    return html`
      <article class="stack">
        <p class="on-paper soft">crowdwatch incident report · ${alert.id} · as of ${zonedTime(serverNow())}</p>
        <div class="row">
          <${Badge} ...${LEVELS[alert.severity]} />
          <h1 class="title">${alert.message}</h1>
          ${camera && alert.state === "open" && html`<${SilenceButton} about=${{ camera, zone, metric }} />`}
          <button onClick=${() => print()}><${Icon} name="print" />Print report</button>
        </div>
        <${Facts} alert=${alert} />
        <div class="split">
          <div class="stack">
            ${camera && html`<${Snapshot} alert=${alert} attempt=${Math.floor(Math.min(sinceLastS, 20) / 5)} />`}
            <${Readings} alert=${alert} points=${points} />
          </div>
          <div class="stack">
            ${
              !alert.acknowledged_at &&
              may("operator") &&
              html`<${AcknowledgeForm} alert=${alert} onDone=${incident.reload} />`
            }
            <${Timeline} alert=${alert} moments=${moments} />
          </div>
        </div>
      </article>
    `;
  };
  return html`<${Loaded} from=${incident}>${report}<//>`;
}
