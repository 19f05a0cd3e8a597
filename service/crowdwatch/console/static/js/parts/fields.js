// Labelled inputs. Each takes `value` and calls `onChange` with the new value.

import { html, useId, useState } from "../core/view.js";

function Field({ label, hint, children }) {
  const id = useId();
  return html`
    <div class="field">
      <label for=${id}>${label}</label>
      ${children({ id, "aria-describedby": hint ? `${id}-hint` : undefined })}
      ${hint && html`<span class="hint" id="${id}-hint">${hint}</span>`}
    </div>
  `;
}

export const TextField = ({ label, hint, value, onChange, tag = "input", ...rest }) => html`
  <${Field} label=${label} hint=${hint}>
    ${(own) => html`
      <${tag} autocomplete="off" ...${own} ...${rest} value=${value ?? ""}
        onInput=${(event) => onChange(event.target.value)} />
    `}
  <//>
`;

/** Null if it is empty. What is not a number stays text, so that the server refuses it by name. */
function parseNumber(text) {
  const typed = text.trim();
  // "1,500" may be one and a half or fifteen hundred.
  if (/^[1-9]\d{0,2},\d{3}$/.test(typed)) return typed;
  const decimal = typed.replace(",", ".");
  return /^-?(\d+\.?\d*|\.\d+)$/.test(decimal) ? Number(decimal) : typed || null;
}

export function NumberField({ value = null, onChange, ...rest }) {
  const [typed, setTyped] = useState("");
  const change = (text) => {
    setTyped(text);
    onChange(parseNumber(text));
  };
  return html`
    <${TextField} inputmode="decimal" aria-invalid=${typeof value === "string"} ...${rest}
      value=${parseNumber(typed) === value ? typed : value} onChange=${change} />
  `;
}

/** `options` are pairs of a value and its label. */
export const SelectField = ({ label, hint, value, options, onChange }) => html`
  <${Field} label=${label} hint=${hint}>
    ${(own) => html`
      <select ...${own} value=${value ?? ""}
        onChange=${(event) => onChange(options[event.target.selectedIndex][0])}>
        ${options.map(([option, text]) => html`<option value=${option}>${text}</option>`)}
      </select>
    `}
  <//>
`;

export const Check = ({ label, value, onChange }) => html`
  <label class="check">
    <input type="checkbox" checked=${value} onChange=${(event) => onChange(event.target.checked)} />
    <span>${label}</span>
  </label>
`;

/** A row of buttons of which one is chosen. */
export const Choice = ({ label, value, options, onChange }) => html`
  <div class="row" role="group" aria-label=${label}>
    ${options.map(
      ([option, text]) => html`
        <button type="button" class="small" aria-pressed=${option === value}
          onClick=${() => onChange(option)}>${text}</button>
      `,
    )}
  </div>
`;

/** `bind(name)` gives the `value` and `onChange` of one field of `object`. */
export const binder = (object, onChange) => (name) => ({
  value: object[name],
  onChange: (value) => onChange({ ...object, [name]: value }),
});

export const submitting = (run) => (event) => {
  event.preventDefault();
  run();
};
