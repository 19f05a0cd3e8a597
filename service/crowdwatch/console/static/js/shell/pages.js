// Which page an address shows.

import { may } from "../core/api.js";
import { html } from "../core/view.js";
import { Access } from "../pages/access.js";
import { Alerts } from "../pages/alerts.js";
import { Camera } from "../pages/camera.js";
import { Incident } from "../pages/incident.js";
import { Silences } from "../pages/silences.js";
import { Wall } from "../pages/wall.js";
import { Webhooks } from "../pages/webhooks.js";
import { Empty } from "../parts/states.js";
import { WithCamera, WithCameras } from "../parts/with-camera.js";
import { AddCamera } from "../setup/add-camera.js";
import { Setup } from "../setup/setup.js";

const deadEnd = (icon, title) =>
  html`<${Empty} icon=${icon} title=${title}><a class="button" href="#/">Back to the wall</a><//>`;

const forAdmins = (page) => (may("admin") ? page : deadEnd("lock", "This page needs an admin key"));

export function pageFor({ parts: [name, id, part, step], query }) {
  switch (name) {
    case "":
      return html`<${WithCameras}>${(cameras) => html`<${Wall} cameras=${cameras} />`}<//>`;
    case "cameras": {
      const Page = part === "setup" ? Setup : Camera;
      const page = (camera) => html`<${Page} key=${id} camera=${camera} step=${step} />`;
      return html`<${WithCamera} id=${id}>${page}<//>`;
    }
    case "add-camera":
      return forAdmins(html`<${AddCamera} />`);
    case "alerts":
      return id ? html`<${Incident} key=${id} id=${id} />` : html`<${Alerts} filters=${query} />`;
    case "silences":
      return html`<${Silences} />`;
    case "webhooks":
      return forAdmins(html`<${Webhooks} />`);
    case "access":
      return forAdmins(html`<${Access} tab=${id} />`);
    default:
      return deadEnd("info", "No such page");
  }
}
