// What the rules on the screen, saved or not, would have raised on the zone's history.

import { get, path, post } from "../core/api.js";
import { dateTime, metricLabel, plural } from "../core/format.js";
import { useAction } from "../core/requests.js";
import { LEVELS } from "../core/standing.js";
import { html, useState } from "../core/view.js";
import { SPANS, ago, historyAddress, ruleFor } from "../pages/history.js";
import { lasted } from "../parts/alert-table.js";
import { Chart } from "../parts/chart.js";
import { SelectField } from "../parts/fields.js";
import { Badge, Failure, Notice } from "../parts/states.js";
import { Table } from "../parts/table.js";
import { inPlainWords, withoutBlanks, zonesOf } from "./draft.js";

const MAX_ROWS = 50;
/** Beyond a day the history keeps minutes, not frames. */
const FINE_SPANS = SPANS.filter(([seconds]) => seconds <= 86400);

const COLUMNS = {
  Severity: (alert) => html`<${Badge} ...${LEVELS[alert.severity]} />`,
  Alert: (alert) =>
    html`<div>${alert.message}<div class="hint">${dateTime(alert.opened_at)}</div></div>`,
  State: lasted,
};

function Outcome({ alerts, points, levels }) {
  const metrics = [...new Set(levels.map((rule) => rule.metric))];
  const measured = metrics.filter((metric) => points.some((point) => point.peak[metric] != null));
  const unknown = metrics.filter((metric) => !measured.includes(metric));
  return html`
    <p role="status"><strong>These rules would have raised ${alerts.length ? plural(alerts.length, "alert") : "no alert"}.</strong></p>
    ${
      unknown.length > 0 &&
      html`<${Notice} tone="warning">Not tried, as the history holds no such figure: ${unknown.map(metricLabel).join(", ")}.<//>`
    }
    ${measured.map(
      (metric) => html`
        <${Chart} key=${metric} points=${points} metric=${metric} rule=${ruleFor(levels, metric)}
          alerts=${alerts.filter((alert) => alert.metric === metric)} />
      `,
    )}
    ${alerts.length > MAX_ROWS && html`<p class="hint">The last ${MAX_ROWS}:</p>`}
    ${alerts.length > 0 && html`<${Table} label="Replayed alerts" columns=${COLUMNS} rows=${alerts.slice(-MAX_ROWS)} />`}
  `;
}

/** `levels` are the zone's rules with the defaults filled in, for the charts. */
export function Replay({ camera, zone, levels }) {
  const [spanS, setSpanS] = useState(3600);
  const trial = withoutBlanks({
    zone: zone.id,
    rules: zone.rules ?? [],
    default_rules: zone.default_rules ?? true,
  });
  const question = JSON.stringify([trial, spanS]);
  const replay = useAction(async () => {
    const [alerts, history] = await Promise.all([
      post(path`cameras/${camera.id}/replay`, { ...trial, since: ago(spanS) }),
      get(historyAddress(camera, zone, spanS)),
    ]);
    return { question, alerts: alerts.items, points: history.items };
  });
  const hasHistory = zonesOf(camera).some(({ id }) => id === zone.id);
  return html`
    <section class="card stack" aria-label="Replay">
      <div class="row filters">
        <div class="title">
          <h2>Replay</h2>
          <p class="hint">
            ${hasHistory ? "Try these rules on the zone's history before you save them." : "A new zone has no history until it is saved."}
          </p>
        </div>
        <${SelectField} label="Last" options=${FINE_SPANS} value=${spanS} onChange=${setSpanS} />
        <button disabled=${!hasHistory || !levels.length} aria-busy=${replay.busy} onClick=${replay.run}>Replay</button>
      </div>
      <${Failure} error=${replay.error && inPlainWords(replay.error)} />
      ${replay.result?.question === question && html`<${Outcome} ...${replay.result} levels=${levels} />`}
    </section>
  `;
}
