// The bar at the top: the pages, the sound and the session.

import { may, remove, session } from "../core/api.js";
import { useCell } from "../core/cell.js";
import { openAlerts } from "../core/live.js";
import { useAction } from "../core/requests.js";
import { mute, play, sound } from "../core/sound.js";
import { html } from "../core/view.js";
import { Icon } from "../parts/icon.js";

const PAGES = [
  { name: "", label: "Wall", icon: "wall", role: "viewer" },
  { name: "alerts", label: "Alerts", icon: "bell", role: "viewer" },
  { name: "silences", label: "Silences", icon: "silence", role: "viewer" },
  { name: "webhooks", label: "Webhooks", icon: "send", role: "admin" },
  { name: "access", label: "Access", icon: "key", role: "admin" },
];

const SOUND_LABELS = { on: "Sound on", muted: "Sound muted", blocked: "Sound blocked" };

export const Brand = () => html`
  <a class="brand" href="#/"><img src="static/icon.svg" alt="" width="26" height="26" />crowdwatch</a>
`;

function SoundButton() {
  const state = useCell(sound);
  const toggle = () => {
    mute(state === "on");
    if (state === "muted") play("warning");
  };
  return html`
    <button class="small ${state === "on" ? "plain" : "warning toned"}" onClick=${toggle}
      title=${state === "blocked" ? "The browser plays no sound until you click on this page" : ""}>
      <${Icon} name=${state === "on" ? "sound" : "muted"} />${SOUND_LABELS[state]}
    </button>
  `;
}

export function Bar({ current }) {
  const open = useCell(openAlerts).length;
  const { name, role } = session.value ?? {};
  const signOut = useAction(() => remove("session").then(() => session.set(null)));
  return html`
    <header class="bar">
      <${Brand} />
      <nav aria-label="Pages">
        ${PAGES.filter((page) => may(page.role)).map(
          ({ name, label, icon }) => html`
            <a href="#/${name}" aria-current=${name === current ? "page" : null}>
              <${Icon} name=${icon} />${label}
              ${name === "alerts" && open > 0 && html`<span class="tally" title="Open">${open}</span>`}
            </a>
          `,
        )}
      </nav>
      <div class="tools">
        <${SoundButton} />
        <span class="who hint clipped">${name === role ? name : `${name} (${role})`}</span>
        <button class="small plain" title=${signOut.error?.message} onClick=${signOut.run}>
          ${signOut.error ? "Still signed in: try again" : "Sign out"}
        </button>
      </div>
    </header>
  `;
}
