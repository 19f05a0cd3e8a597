// The rules of each zone.

import { get } from "../core/api.js";
import { figure, metricLabel, zoneName } from "../core/format.js";
import { useLoad } from "../core/requests.js";
import { html, useState } from "../core/view.js";
import { Check, Choice, SelectField } from "../parts/fields.js";
import { Icon } from "../parts/icon.js";
import { Loaded, Notice } from "../parts/states.js";
import { zonesOf } from "./draft.js";
import { Replay } from "./replay.js";
import { RuleFields } from "./rule-fields.js";

/** The rule that a zone has unless it declines it. Each is one of the presets. */
function defaultRule(presets, zone, calibrated) {
  const id = calibrated ? "still" : zone.area_m2 && "fruin-walkway";
  return presets.find((preset) => preset.id === id)?.rule;
}

const describe = ({ metric, warning, critical }) =>
  `${metricLabel(metric).toLowerCase()}, warning at ${figure(metric, warning)} and critical at ${figure(metric, critical)}`;

function ZoneRules({ draft, zone, presets, locked, onChange }) {
  const rules = zone.rules ?? [];
  const offered = defaultRule(presets, zone, draft.calibrated);
  const fallback = zone.default_rules !== false && offered;
  const setRules = (changed) => onChange({ ...zone, rules: changed });
  const add = (rule) => setRules([...rules, rule]);
  const unused = ["count", "group_size"].find(
    (metric) => !rules.some((rule) => rule.metric === metric),
  );
  const inherited = (rule) => (fallback?.metric === rule.metric ? fallback : {});
  const levels = rules.map((rule) => ({
    ...rule,
    warning: rule.warning ?? inherited(rule).warning,
    critical: rule.critical ?? inherited(rule).critical,
  }));
  return html`
    <div class="split even">
      <fieldset class="card stack" disabled=${locked}>
        <h2>Rules of ${zoneName(zone)}</h2>
        ${
          offered &&
          html`
          <${Check} label="Use the default rule: ${describe(offered)}" value=${Boolean(fallback)}
            onChange=${(default_rules) => onChange({ ...zone, default_rules })} />
        `
        }
        ${
          !fallback &&
          !rules.length &&
          html`<${Notice} tone="warning"><strong>Unwatched.</strong> With no rule, this zone never raises an alert.<//>`
        }
        ${rules.map(
          (rule, index) => html`
            <${RuleFields} key=${index} number=${index + 1} rule=${rule} inherited=${inherited(rule)}
              onChange=${(changed) => setRules(rules.with(index, changed))}
              onRemove=${() => setRules(rules.toSpliced(index, 1))} />
          `,
        )}
        <div class="row filters rule" hidden=${locked}>
          <button onClick=${() => add({ metric: unused ?? "count" })}><${Icon} name="plus" />Add a rule</button>
          <${SelectField} label="Or start from a preset" value=""
            options=${[["", "Choose…"], ...presets.map(({ id, description }) => [id, description])]}
            onChange=${(id) => id && add(presets.find((preset) => preset.id === id).rule)} />
        </div>
        <p class="hint" hidden=${locked}>Presets come from published scales. They are not safety advice.</p>
      </fieldset>
      <${Replay} camera=${draft.saved} zone=${zone} levels=${fallback ? [...levels, fallback] : levels} />
    </div>
  `;
}

export function Rules({ draft, locked }) {
  const presets = useLoad(() => get("presets"), []);
  const zones = zonesOf(draft.camera);
  const [id, setId] = useState(null);
  const zone = zones.find((one) => one.id === id) ?? zones[0];
  const onChange = (changed) => draft.edit({ zones: zones.with(zones.indexOf(zone), changed) });
  return html`
    ${
      zones.length > 1 &&
      html`<${Choice} label="Zone" options=${zones.map((one) => [one.id, zoneName(one)])} value=${zone.id} onChange=${setId} />`
    }
    <${Loaded} from=${presets}>
      ${({ items }) => html`
        <${ZoneRules} key=${zone.id} draft=${draft} zone=${zone} presets=${items} locked=${locked} onChange=${onChange} />
      `}
    <//>
  `;
}
