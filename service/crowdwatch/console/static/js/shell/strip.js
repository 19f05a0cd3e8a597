// The line under the bar: a lost link, else the most urgent alert, else how the site stands.

import { needsAttention } from "../core/alarm.js";
import { path } from "../core/api.js";
import { useCell } from "../core/cell.js";
import { clock, figure, plural } from "../core/format.js";
import { link } from "../core/link.js";
import { cameraName, cameras, openAlerts, readingOf, standings } from "../core/live.js";
import { LEVELS } from "../core/standing.js";
import { html, useEffect } from "../core/view.js";
import { AcknowledgeButton } from "../parts/alert-table.js";
import { Icon } from "../parts/icon.js";

function lost(alerts) {
  const open = alerts.length ? ` Open when it was lost: ${plural(alerts.length, "alert")}.` : "";
  return {
    title: "NO CONNECTION",
    look: "loud blind",
    icon: "blind",
    text: html`<strong>No connection to the server.</strong> Nothing here is live, and no alert can reach you.${open}`,
  };
}

/** The message holds the figure that raised the alert. This is the figure now. */
function Now({ alert }) {
  const figures = useCell(readingOf(alert.camera)).zones[alert.zone];
  const value =
    figures?.[alert.metric === "time_to_threshold" ? "time_to_threshold_s" : alert.metric];
  return html`<strong aria-hidden="true"> · now ${value == null ? "unknown" : figure(alert.metric, value)}</strong>`;
}

function urgent([alert, ...others]) {
  const { tone, icon, label } = LEVELS[alert.severity];
  return {
    title: `(${others.length + 1}) ${label}`,
    look: `loud ${tone}`,
    icon,
    text: html`
      <a href=${path`#/alerts/${alert.id}`}>
        <strong>${label} · ${cameraName(alert.camera)}</strong>
        ${alert.zone && html`<${Now} alert=${alert} />`} · Opened ${clock(alert.opened_at)} · ${alert.message}
      </a>
    `,
    actions: html`
      ${others.length > 0 && html`<a class="more" href="#/alerts?state=open">${others.length} more</a>`}
      <${AcknowledgeButton} key=${alert.id} alert=${alert} />
    `,
  };
}

function settled(alerts, tones) {
  const having = (tone) => tones.filter((one) => one === tone).length;
  const facts = [
    plural(tones.length, "camera"),
    having("blind") && `${having("blind")} blind`,
    having("quiet") && `${having("quiet")} unwatched`,
  ];
  const site = html`<span class="soft"> · ${facts.filter(Boolean).join(", ")}</span>`;
  if (alerts.length) {
    const { tone, icon } = LEVELS[alerts[0].severity];
    const how = new Set(alerts.map((a) => (a.acknowledged_at ? "acknowledged" : "silenced")));
    const words = `${plural(alerts.length, "alert")} still open, ${[...how].join(" or ")}`;
    return {
      look: tone,
      icon,
      text: html`<a class="toned" href="#/alerts?state=open">${words}</a>${site}`,
    };
  }
  const allWell = tones.length > 0 && having("normal") === tones.length;
  const [look, icon] = allWell ? ["normal", "check"] : ["quiet", "info"];
  return { look, icon, text: html`No open alerts${site}` };
}

export function Strip() {
  const [state, alerts] = [useCell(link), useCell(openAlerts)];
  const [known, standing] = [useCell(cameras), useCell(standings)];
  const pressing = alerts.filter(needsAttention);
  const tones = known?.map(({ id }) => standing[id]?.tone ?? "blind") ?? [];

  let shown = { look: "quiet", icon: "info", text: "Connecting…" };
  if (state === "lost") shown = lost(alerts);
  else if (state === "live") shown = pressing.length ? urgent(pressing) : settled(alerts, tones);

  useEffect(() => {
    document.title = shown.title ? `${shown.title} · crowdwatch` : "crowdwatch";
    return () => void (document.title = "crowdwatch");
  }, [shown.title]);

  return html`
    <section class="strip ${shown.look}" aria-label="Status">
      <${Icon} name=${shown.icon} />
      <div class="grow clipped" aria-live=${shown.title ? "assertive" : "polite"}>${shown.text}</div>
      ${shown.actions}
    </section>
  `;
}
