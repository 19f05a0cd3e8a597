// Every camera, worst first. A reading renders only its own tile.

import { may, path } from "../core/api.js";
import { useCell } from "../core/cell.js";
import { UNKNOWN, duration, figure, nameOf, zoneName } from "../core/format.js";
import { readingOf, standings } from "../core/live.js";
import { STATUSES, cameraStanding, worstZone } from "../core/standing.js";
import { html, useEffect, useRef, useState } from "../core/view.js";
import { Icon } from "../parts/icon.js";
import { Badge, Empty } from "../parts/states.js";
import { Trend } from "../parts/trend.js";
import { useThumbnail } from "../picture/feeds.js";
import { Bitmap } from "../picture/layers.js";
import { Cover } from "../picture/stage.js";

/** By the number of cameras: a tile's least width, and its picture's width and period. */
const SIZES = [
  { upTo: 4, tile: "30rem", width: 960, everyS: 0.5 },
  { upTo: 12, tile: "20rem", width: 640, everyS: 1 },
  { upTo: Infinity, tile: "min(14.5rem, 44vw)", width: 400, everyS: 3 },
];

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function useOnScreen(element) {
  const [onScreen, setOnScreen] = useState(false);
  useEffect(() => {
    const seen = (entries) => setOnScreen(entries.at(-1).isIntersecting);
    const observer = new IntersectionObserver(seen, { rootMargin: "200px" });
    observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return onScreen;
}

function summary(camera, zoneId, figures) {
  if (!figures) return "Not counting";
  const zone = camera.zones.length > 1 && camera.zones.find(({ id }) => id === zoneId);
  const metric = ["peak_density", "density"].find((name) => figures[name] != null);
  const parts = [
    zone && zoneName(zone),
    metric && figure(metric, figures[metric]),
    figures.time_to_threshold_s != null && `next level in ${duration(figures.time_to_threshold_s)}`,
  ];
  return parts.filter(Boolean).join(" · ");
}

function Tile({ camera, size }) {
  const element = useRef();
  const reading = useCell(readingOf(camera.id));
  const sees = reading.status === "ok";
  const picture = useThumbnail(camera, { ...size, wanted: useOnScreen(element) && sees });
  const standing = cameraStanding(reading);
  const [zoneId, figures] = sees ? worstZone(reading) : [];
  return html`
    <a class="tile ${standing.tone}" ref=${element} href=${path`#/cameras/${camera.id}`}>
      <div class="view">
        ${
          picture
            ? html`<${Bitmap} bitmap=${picture.bitmap} label="Picture" />`
            : html`<${Cover} reading=${reading} brief />`
        }
        ${sees && html`<${Badge} ...${standing} />`}
      </div>
      <footer>
        <div class="grow">
          <h2 class="clipped" title=${nameOf(camera)}>${nameOf(camera)}</h2>
          <p class="hint clipped"><${Trend} figures=${figures} />${summary(camera, zoneId, figures)}</p>
        </div>
        <span class="count" title="People in view">${reading.count ?? UNKNOWN}</span>
      </footer>
    </a>
  `;
}

export function Wall({ cameras }) {
  const standing = useCell(standings);
  const add =
    may("admin") &&
    html`<a class="button primary" href="#/add-camera"><${Icon} name="plus" />Add a camera</a>`;
  if (!cameras.length) {
    return html`
      <${Empty} icon="camera" title="No cameras yet">
        <p>${add ? "You need its stream address, and its user name and password." : "An admin can add them."}</p>
        ${add}
      <//>
    `;
  }
  const rank = (camera) => (standing[camera.id] ?? STATUSES.connecting).rank;
  const sorted = cameras.toSorted((a, b) => rank(a) - rank(b) || byName(nameOf(a), nameOf(b)));
  const size = SIZES.find(({ upTo }) => cameras.length <= upTo);
  return html`
    <div class="stack">
      <div class="row"><h1 class="grow">Wall</h1>${add}</div>
      <div class="wall" style=${{ "--tile": size.tile }}>
        ${sorted.map((camera) => html`<${Tile} key=${camera.id} camera=${camera} size=${size} />`)}
      </div>
    </div>
  `;
}
