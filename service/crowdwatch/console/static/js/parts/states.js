// Badges and notices, and the empty, loading and error states.

import { capital } from "../core/format.js";
import { html } from "../core/view.js";
import { Icon } from "./icon.js";

const NOTICE_ICONS = { normal: "check", quiet: "lock" };

export const Badge = ({ tone, icon, label }) =>
  html`<span class="badge ${tone}">${icon && html`<${Icon} name=${icon} />`}${label}</span>`;

export const Notice = ({ tone = "info", children }) => html`
  <div class="notice ${tone}" role=${tone === "critical" ? "alert" : "status"}>
    <${Icon} name=${NOTICE_ICONS[tone] ?? tone} />
    <div class="grow">${children}</div>
  </div>
`;

export const Failure = ({ error }) =>
  error && html`<${Notice} tone="critical">${capital(error.message)}<//>`;

export const Loading = () => html`<p class="loading" role="status">Loading…</p>`;

export const Empty = ({ icon, title, children }) => html`
  <div class="empty">
    <${Icon} name=${icon} />
    <h2>${title}</h2>
    ${children}
  </div>
`;

/** Shows `children(data)` once the result of `useLoad` has data. */
export function Loaded({ from, children }) {
  if (from.data !== undefined) return children(from.data);
  if (!from.error) return html`<${Loading} />`;
  return html`
    <div class="stack tight">
      <${Failure} error=${from.error} />
      <div><button type="button" onClick=${from.reload}>Try again</button></div>
    </div>
  `;
}
