// A table that becomes a list of cards on a phone.

import { html } from "../core/view.js";

/** `columns` maps each heading to the function that gives its cell. "Actions" shows no heading. */
export function Table({ label, columns, rows, rowKey = (row) => row.id, more }) {
  const cells = Object.entries(columns);
  const shown = (heading) => (heading === "Actions" ? undefined : heading);
  return html`
    <table aria-label=${label}>
      <thead>
        <tr>${cells.map(([heading]) => html`<th aria-label=${heading}>${shown(heading)}</th>`)}</tr>
      </thead>
      <tbody>
        ${rows.map(
          (row, index) => html`
            <tr key=${rowKey(row, index)}>
              ${cells.map(([name, cell]) => html`<td data-label=${shown(name)}>${cell(row)}</td>`)}
            </tr>
          `,
        )}
      </tbody>
    </table>
    ${more && html`<button onClick=${more}>Show older</button>`}
  `;
}
