// Whether a zone is filling or emptying.

import { html } from "../core/view.js";
import { Icon } from "./icon.js";

export function Trend({ figures }) {
  const perMinute = figures?.trend_per_min;
  if (perMinute == null) return null;
  if (Math.abs(perMinute) < Math.max(2, 0.05 * figures.count)) {
    return html`<span class="nowrap"><${Icon} name="steady" /> steady</span>`;
  }
  const [name, sign] = perMinute > 0 ? ["rising", "+"] : ["falling", "−"];
  return html`
    <span class="nowrap" title="The change in people a minute">
      <${Icon} name=${name} /> ${sign}${Math.round(Math.abs(perMinute))}/min
    </span>
  `;
}
