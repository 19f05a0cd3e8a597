// One rule: its figure, levels, times and weekly schedule.

import { METRICS, METRIC_OPTIONS, capital } from "../core/format.js";
import { html } from "../core/view.js";
import { Check, NumberField, SelectField, TextField, binder } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const TIME = { inputmode: "text", pattern: "\\d{1,2}:\\d{2}", maxlength: 5 };

function Period({ period, onChange, onRemove }) {
  const bind = binder(period, onChange);
  const toggle = (day) => (wanted) =>
    onChange({
      ...period,
      days: DAYS.filter((one) => (one === day ? wanted : period.days.includes(one))),
    });
  return html`
    <div class="row filters period">
      <${TextField} label="From" placeholder="00:00" ...${TIME} ...${bind("start")} />
      <${TextField} label="Until" placeholder="24:00" ...${TIME} ...${bind("end")} />
      <div class="row title" role="group" aria-label="Days">
        ${DAYS.map((day) => html`<${Check} label=${capital(day)} value=${period.days.includes(day)} onChange=${toggle(day)} />`)}
      </div>
      <button class="small plain" aria-label="Remove this period" onClick=${onRemove}><${Icon} name="close" /></button>
    </div>
  `;
}

/** `inherited` holds the default rule's levels, which apply where this rule names none. */
export function RuleFields({ number, rule, inherited, onChange, onRemove }) {
  const bind = binder(rule, onChange);
  const schedule = rule.schedule ?? [];
  const setSchedule = bind("schedule").onChange;
  const { unit } = METRICS[rule.metric];
  return html`
    <div class="stack tight rule" role="group" aria-label="Rule ${number}">
      <div class="row filters">
        <${SelectField} label="Figure" options=${METRIC_OPTIONS} ...${bind("metric")} />
        <button class="small danger push" onClick=${onRemove}><${Icon} name="trash" />Remove</button>
      </div>
      <div class="fields">
        <${NumberField} label="Warning (${unit})" placeholder=${inherited.warning ?? ""} ...${bind("warning")} />
        <${NumberField} label="Critical (${unit})" placeholder=${inherited.critical ?? ""} ...${bind("critical")} />
        <${NumberField} label="Alert after (s)" placeholder=${rule.metric === "dispersal" ? 0.5 : 3} ...${bind("hold_s")} />
        <${NumberField} label="Resolve after (s)" placeholder="15" ...${bind("clear_s")} />
      </div>
      ${schedule.map(
        (period, index) => html`
          <${Period} period=${period} onChange=${(changed) => setSchedule(schedule.with(index, changed))}
            onRemove=${() => setSchedule(schedule.toSpliced(index, 1))} />
        `,
      )}
      <div class="row">
        <span class="hint">${schedule.length ? "In force only then, in the site's time zone." : "Always in force."}</span>
        <button class="small plain" onClick=${() => setSchedule([...schedule, { days: DAYS, start: "08:00", end: "18:00" }])}>
          <${Icon} name="plus" />Add a period
        </button>
      </div>
    </div>
  `;
}
