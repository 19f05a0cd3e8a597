// A camera's address and account, and the connection test.

import { post } from "../core/api.js";
import { capital } from "../core/format.js";
import { useAction } from "../core/requests.js";
import { html } from "../core/view.js";
import { Check, NumberField, TextField } from "../parts/fields.js";
import { Failure, Notice } from "../parts/states.js";
import { decodeJpeg } from "../picture/feeds.js";
import { Stage } from "../picture/stage.js";
import { asBody, inPlainWords } from "./draft.js";

const ADVICE = {
  password: ["Wrong user name or password", "Cameras may lock an account after a few wrong tries."],
  path: ["Wrong path", "The camera answers. Look up the part after the host in its manual."],
  refused: [
    "Closed port",
    "Check the port (usually 554), and that the camera's RTSP is turned on.",
  ],
  timeout: ["No answer", "Check the host, the cable and any firewall on the way."],
  unreachable: ["Host not found", "Check its name or address."],
  format: ["Not a video stream", "This may be the camera's web page rather than its stream."],
};

export function ConnectionFields({ camera, edit, children }) {
  const bind = (name) => ({ value: camera[name], onChange: (value) => edit({ [name]: value }) });
  const kept = camera.has_credentials && !camera.forgetPassword;
  return html`
    <${TextField} label="Name" maxlength="200" placeholder="North gate" ...${bind("name")} />
    ${children}
    <${TextField} label="Stream address" required inputmode="url" autocapitalize="off" spellcheck=${false}
      placeholder="rtsp://192.168.1.20:554/stream1" ...${bind("url")}
      hint="RTSP, RTSPS or HTTP MJPEG. Use the main stream: a small picture misses heads." />
    <div class="fields">
      <${TextField} label="User name" autocapitalize="off" ...${bind("username")} />
      <${TextField} label="Password" type="password" autocomplete="new-password" ...${bind("password")}
        placeholder=${kept ? "Stored" : ""} hint=${kept && "Kept if left empty, unless the host changes."} />
      <${NumberField} label="Frames a second" placeholder="2" ...${bind("fps")} />
    </div>
    ${camera.has_credentials && html`<${Check} label="Remove the stored password" ...${bind("forgetPassword")} />`}
  `;
}

function Outcome({ ok, cause, message, image_size, bitmap }) {
  if (ok) {
    return html`
      <${Notice} tone="normal"><strong>Connected.</strong> The picture is ${image_size.join("×")}.<//>
      <${Stage} frame=${{ bitmap }} />
    `;
  }
  const [title, advice] = ADVICE[cause] ?? ["No picture", ""];
  return html`<${Notice} tone="critical"><strong>${title}.</strong> ${capital(message)}. ${advice}<//>`;
}

export function ConnectionTest({ camera }) {
  const { id, url, username, password, forgetPassword, verify_tls } = camera;
  const body = asBody({ id, url, username, password, forgetPassword, verify_tls });
  const test = useAction(async () => {
    const outcome = await post("connection-test", body).catch((error) =>
      Promise.reject(inPlainWords(error)),
    );
    return { ...outcome, bitmap: outcome.jpeg && (await decodeJpeg(outcome.jpeg)), tried: body };
  });
  const current = ["url", "username", "password"].every(
    (name) => test.result?.tried[name] === body[name],
  );
  return html`
    <div class="row">
      <button type="button" disabled=${!url} aria-busy=${test.busy} onClick=${test.run}>Test the connection</button>
      ${test.busy && html`<span class="soft" role="status">Connecting, for up to 15 s…</span>`}
    </div>
    <${Failure} error=${test.error} />
    ${test.result && current && html`<${Outcome} ...${test.result} />`}
  `;
}
