// The list of alerts. Its filters live in the address, so that a view can be bookmarked.

import { withQuery } from "../core/api.js";
import { useCell } from "../core/cell.js";
import { METRIC_OPTIONS } from "../core/format.js";
import { cameraOptions, cameras, openAlerts } from "../core/live.js";
import { usePages } from "../core/requests.js";
import { go } from "../core/router.js";
import { html, useEffect } from "../core/view.js";
import { AlertTable } from "../parts/alert-table.js";
import { SelectField, TextField, binder } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Empty, Loaded } from "../parts/states.js";

const ANY = ["", "Any"];
const STATES = [ANY, ["open", "Open"], ["resolved", "Resolved"]];
const SEVERITIES = [ANY, ["critical", "Critical"], ["warning", "Warning"]];
const ACKNOWLEDGED = [ANY, ["true", "Yes"], ["false", "No"]];
export const KINDS = [ANY, ...METRIC_OPTIONS, ["health", "Health"]];

/** A time of day on a local date, as the API wants it. Null while the date is half typed. */
const instant = (date, time) => (date >= "1970" ? new Date(`${date}T${time}`).toJSON() : null);

export function Alerts({ filters }) {
  useCell(cameras);
  const { from, to, ...direct } = filters;
  const query = { ...direct, since: instant(from, "00:00"), until: instant(to, "23:59:59.999") };
  const list = usePages("alerts", query, { everyS: 10 });
  useEffect(() => openAlerts.listen(list.reload), []);
  const bind = binder(filters, (changed) => go(withQuery("#/alerts", changed)));
  const filtered = Object.keys(filters).length > 0;
  const table = (alerts) =>
    alerts.length
      ? html`<${AlertTable} alerts=${alerts} more=${list.more} />`
      : html`
          <${Empty} icon="bell" title=${filtered ? "No alert matches" : "No alerts yet"}>
            ${
              filtered
                ? html`<a class="button" href="#/alerts">Clear the filters</a>`
                : html`<p>One opens when a zone passes a rule's level, or a camera goes blind.</p>`
            }
          <//>
        `;
  return html`
    <div class="stack">
      <div class="row">
        <h1 class="title">Alerts</h1>
        <a class="button" href=${withQuery("alerts", { ...query, format: "csv" })} download>
          <${Icon} name="download" />Export CSV
        </a>
      </div>
      <div class="fields" role="search" aria-label="Filters">
        <${SelectField} label="State" options=${STATES} ...${bind("state")} />
        <${SelectField} label="Severity" options=${SEVERITIES} ...${bind("severity")} />
        <${SelectField} label="Camera" options=${cameraOptions("Any")} ...${bind("camera")} />
        <${SelectField} label="Kind" options=${KINDS} ...${bind("metric")} />
        <${SelectField} label="Acknowledged" options=${ACKNOWLEDGED} ...${bind("acknowledged")} />
        <${TextField} label="From" type="date" ...${bind("from")} />
        <${TextField} label="To" type="date" ...${bind("to")} />
      </div>
      <section class="card"><${Loaded} from=${list}>${table}<//></section>
    </div>
  `;
}
