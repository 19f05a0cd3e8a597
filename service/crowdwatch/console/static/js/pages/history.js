// A camera's history: one figure of one zone.

import { get, path, serverNow, withQuery } from "../core/api.js";
import { METRIC_OPTIONS, zoneName } from "../core/format.js";
import { useLoad } from "../core/requests.js";
import { html, useState } from "../core/view.js";
import { Chart } from "../parts/chart.js";
import { SelectField } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Loaded } from "../parts/states.js";
import { zonesOf } from "../setup/draft.js";

export const SPANS = [
  [600, "10 minutes"],
  [3600, "1 hour"],
  [6 * 3600, "6 hours"],
  [86400, "24 hours"],
  [7 * 86400, "7 days"],
  [90 * 86400, "90 days"],
];

export const ago = (seconds) => new Date(serverNow() - seconds * 1000).toISOString();

export const historyAddress = (camera, zone, spanS, format) =>
  withQuery(path`cameras/${camera.id}/history`, { zone: zone.id, since: ago(spanS), format });

/** The rule whose levels a chart shows: the one that is always in force, if there is one. */
export const ruleFor = (rules, metric) =>
  rules.find((rule) => rule.metric === metric && !rule.schedule?.length) ??
  rules.find((rule) => rule.metric === metric);

export function History({ camera }) {
  const [chosen, choose] = useState({ spanS: 600 });
  const { spanS } = chosen;
  const zones = zonesOf(camera);
  const zone = zones.find(({ id }) => id === chosen.zone) ?? zones[0];
  const rules = camera.effective_rules[zone.id] ?? [];
  const metric = chosen.metric ?? rules[0]?.metric ?? "count";
  const history = useLoad(
    async () => (await get(historyAddress(camera, zone, spanS))).items,
    [zone.id, spanS],
    { everyS: Math.min(spanS / 200, 300) },
  );
  const field = (name, value) => ({ value, onChange: (to) => choose({ ...chosen, [name]: to }) });
  const chart = (points) =>
    points.some((point) => point.peak[metric] != null)
      ? html`<${Chart} points=${points} metric=${metric} rule=${ruleFor(rules, metric)} />`
      : html`<p class="loading">This figure was not measured in this time.</p>`;
  return html`
    <section class="card stack" aria-label="History">
      <div class="row filters">
        <h2 class="title">History</h2>
        ${
          zones.length > 1 &&
          html`<${SelectField} label="Zone" options=${zones.map((z) => [z.id, zoneName(z)])} ...${field("zone", zone.id)} />`
        }
        <${SelectField} label="Figure" options=${METRIC_OPTIONS} ...${field("metric", metric)} />
        <${SelectField} label="Last" options=${SPANS} ...${field("spanS", spanS)} />
        <a class="button" href=${historyAddress(camera, zone, spanS, "csv")} download>
          <${Icon} name="download" />CSV
        </a>
      </div>
      <${Loaded} from=${history}>${chart}<//>
    </section>
  `;
}
