// Modal dialogs. They are open for as long as they are rendered.

import { useAction } from "../core/requests.js";
import { html, useLayoutEffect, useRef, useState } from "../core/view.js";
import { submitting } from "./fields.js";
import { Failure } from "./states.js";

function Dialog({ title, onClose, children }) {
  const dialog = useRef();
  useLayoutEffect(() => {
    const opener = document.activeElement;
    dialog.current.showModal();
    return () => queueMicrotask(() => document.querySelector("dialog") || opener.focus());
  }, []);
  return html`
    <dialog ref=${dialog} aria-label=${title} onClose=${onClose}>
      <div class="stack"><h2>${title}</h2>${children}</div>
    </dialog>
  `;
}

/** A form that closes once `onSubmit` has succeeded, and otherwise says why it failed. */
export function FormDialog({ title, verb, onSubmit, onClose, children }) {
  const submit = useAction(async () => {
    await onSubmit();
    onClose();
  });
  return html`
    <${Dialog} title=${title} onClose=${onClose}>
      <form class="stack" onSubmit=${submitting(submit.run)}>
        ${children}
        <${Failure} error=${submit.error} />
        <div class="row">
          <button type="button" class="push" onClick=${onClose}>Cancel</button>
          <button class="primary" aria-busy=${submit.busy}>${verb}</button>
        </div>
      </form>
    <//>
  `;
}

/** A button that asks first. Its children say what will happen. */
export function ConfirmButton({ verb, title, onConfirm, kind = "small danger", children }) {
  const [asking, setAsking] = useState(false);
  return html`
    <button type="button" class=${kind} onClick=${() => setAsking(true)}>${verb}</button>
    ${
      asking &&
      html`
      <${FormDialog} title=${title} verb=${verb} onSubmit=${onConfirm}
        onClose=${() => setAsking(false)}><p>${children}</p><//>
    `
    }
  `;
}

export function SecretDialog({ title, secret, onClose, children }) {
  const copy = useAction(() => navigator.clipboard.writeText(secret).then(() => true));
  return html`
    <${Dialog} title=${title} onClose=${onClose}>
      <p>${children} Copy it now: it is not shown again.</p>
      <code class="secret">${secret}</code>
      <${Failure} error=${copy.error} />
      <div class="row">
        ${
          navigator.clipboard &&
          html`<button onClick=${copy.run}>${copy.result ? "Copied" : "Copy"}</button>`
        }
        <button class="primary push" onClick=${onClose}>Done</button>
      </div>
    <//>
  `;
}
