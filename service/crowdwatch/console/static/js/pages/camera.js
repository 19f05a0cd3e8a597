// One camera: its picture, zones, floor plan, open alerts and history.

import { get, may, path, post } from "../core/api.js";
import { useCell } from "../core/cell.js";
import {
  UNKNOWN,
  capital,
  clock,
  duration,
  figure,
  metricLabel,
  nameOf,
  zoneName,
} from "../core/format.js";
import { openAlerts, readingOf } from "../core/live.js";
import { useLoad } from "../core/requests.js";
import { cameraStanding, zoneStanding } from "../core/standing.js";
import { html } from "../core/view.js";
import { AlertTable } from "../parts/alert-table.js";
import { ConfirmButton } from "../parts/dialog.js";
import { Icon } from "../parts/icon.js";
import { Badge, Notice } from "../parts/states.js";
import { Trend } from "../parts/trend.js";
import { FloorPlan } from "../picture/floor-plan.js";
import { LiveView } from "../picture/live-view.js";
import { zonesOf } from "../setup/draft.js";
import { History } from "./history.js";
import { SilenceButton } from "./silences.js";

const FIGURES = [
  "count",
  "peak_density",
  "density",
  "group_size",
  "speed",
  "pressure",
  "dispersal",
];

function facts(figures) {
  const known = (value, show) => value != null && show(value);
  const all = [
    ...FIGURES.map((name) => [metricLabel(name), known(figures[name], (v) => figure(name, v))]),
    ["Trend", known(figures.trend_per_min, () => html`<${Trend} figures=${figures} />`)],
    ["Fruin level", figures.fruin_level],
    ["Area", known(figures.area_m2, (area) => `${area.toFixed(area < 100 ? 1 : 0)} m²`)],
    [
      "Coverage",
      figures.coverage < 0.995 && known(figures.coverage, (c) => `${Math.round(c * 100)}%`),
    ],
    ["Next level in", known(figures.time_to_threshold_s, duration)],
  ];
  return all.filter(([, value]) => value);
}

function Zone({ camera, zone, figures = {} }) {
  const standing = zoneStanding(figures);
  return html`
    <section class="card zone stack tight ${standing.tone}" aria-label=${zoneName(zone)}>
      <div class="row"><h2 class="grow">${zoneName(zone)}</h2><${Badge} ...${standing} /></div>
      <dl class="facts">
        ${facts(figures).map(([name, value]) => html`<div key=${name}><dt>${name}</dt><dd>${value}</dd></div>`)}
      </dl>
      ${
        !camera.effective_rules[zone.id]?.length &&
        html`
        <p class="hint">
          This zone has no rule, so it never raises an alert.${" "}
          ${may("admin") && html`<a href=${path`#/cameras/${camera.id}/setup/rules`}>Add a rule</a>`}
        </p>
      `
      }
    </section>
  `;
}

function Floor({ camera, reading }) {
  const plan = useLoad(() => get(path`cameras/${camera.id}/floor-plan`, 5), [camera], {
    everyS: 1,
  });
  const drawn = zonesOf(camera).every((zone) => zone.polygon);
  return html`
    <section class="card stack tight">
      <h2>Floor plan</h2>
      ${
        plan.data
          ? html`<${FloorPlan} plan=${plan.data} reading=${reading} drawn=${drawn} />`
          : html`<p class="hint">${plan.error?.message ?? "Loading…"}</p>`
      }
    </section>
  `;
}

function Trouble({ camera, reading }) {
  const confirm = () => post(path`cameras/${camera.id}/confirm-view`);
  if (reading.status === "moved") {
    return html`
      <${Notice} tone="blind">
        <div class="row">
          <p class="grow">
            <strong>This camera has moved, so nobody is being counted.</strong> Turn it back, or
            make its zones and calibration fit the new view and confirm it.
          </p>
          ${
            may("operator") &&
            html`
            <${ConfirmButton} kind="small" verb="Confirm the view" title="Count in this view?" onConfirm=${confirm}>
              Do this only if the zones, masks and calibration fit the picture as it is now.
              Otherwise the figures will be wrong.
            <//>
          `
          }
        </div>
      <//>
    `;
  }
  const withPicture = reading.status === "ok" || reading.status === "obscured";
  return (
    withPicture && reading.detail && html`<${Notice} tone="blind">${capital(reading.detail)}<//>`
  );
}

function Now({ camera, children }) {
  const reading = useCell(readingOf(camera.id));
  const sees = reading.status === "ok";
  return html`
    <${Trouble} camera=${camera} reading=${reading} />
    <div class="split live">
      <${LiveView} camera=${camera} reading=${reading} />
      <div class="stack figures">
        <section class="card row" aria-label="Now">
          <span class="count large">${reading.count ?? UNKNOWN}</span>
          <p class="grow hint">${sees ? html`people in view<br />${clock(reading.time)}` : "Not counting"}</p>
          <${Badge} ...${cameraStanding(reading)} />
        </section>
        ${zonesOf(camera).map(
          (zone) =>
            html`<${Zone} key=${zone.id} camera=${camera} zone=${zone} figures=${reading.zones[zone.id]} />`,
        )}
        ${camera.calibration && sees && html`<${Floor} camera=${camera} reading=${reading} />`}
      </div>
      <div class="stack">${children}</div>
    </div>
  `;
}

function OpenAlerts({ camera }) {
  const alerts = useCell(openAlerts).filter((alert) => alert.camera === camera.id);
  if (!alerts.length) return null;
  return html`<section class="card"><h2>Open alerts</h2><${AlertTable} alerts=${alerts} /></section>`;
}

export const Camera = ({ camera }) => html`
  <div class="stack">
    <div class="row">
      <h1 class="title">${nameOf(camera)}</h1>
      <a class="button" href=${path`#/alerts?camera=${camera.id}`}><${Icon} name="bell" />Past alerts</a>
      <${SilenceButton} about=${{ camera: camera.id }} />
      <a class="button" href=${path`#/cameras/${camera.id}/setup`}>
        <${Icon} name="setup" />${may("admin") ? "Set up" : "View set-up"}
      </a>
    </div>
    <${Now} camera=${camera}>
      <${History} camera=${camera} />
      <${OpenAlerts} camera=${camera} />
    <//>
  </div>
`;
