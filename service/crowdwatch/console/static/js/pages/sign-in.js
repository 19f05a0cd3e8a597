// Trades a key for a session. The key itself is not kept in the browser.

import { post, session } from "../core/api.js";
import { useAction } from "../core/requests.js";
import { html, useState } from "../core/view.js";
import { TextField, submitting } from "../parts/fields.js";
import { Failure, Notice } from "../parts/states.js";
import { Brand } from "../shell/bar.js";

export function SignIn() {
  const [key, setKey] = useState("");
  const signIn = useAction(async () => session.set(await post("session", { key })));
  const spent = new URLSearchParams(location.search).get("link") === "expired";
  return html`
    <main class="sign-in">
      <form class="card stack" onSubmit=${submitting(signIn.run)}>
        <${Brand} />
        <div>
          <h1>Sign in</h1>
          <p class="soft">Until you do, no alert shows on this screen.</p>
        </div>
        ${spent && html`<${Notice} tone="warning">That link has been used, or has expired.<//>`}
        <${TextField} label="Key" type="password" autocomplete="current-password" required
          value=${key} onChange=${setKey}
          hint="Ask your admin for one. The first key is CROWDWATCH_API_KEY, or a file in the server's data folder." />
        <${Failure} error=${signIn.error} />
        <button class="primary" aria-busy=${signIn.busy}>Sign in</button>
      </form>
    </main>
  `;
}
