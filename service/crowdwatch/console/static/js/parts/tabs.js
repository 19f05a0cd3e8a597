// Links between the parts of one page.

import { html } from "../core/view.js";

/** `tabs` maps each address to its label. */
export const Tabs = ({ label, tabs, current }) => html`
  <nav class="tabs" aria-label=${label}>
    ${Object.entries(tabs).map(
      ([href, text]) =>
        html`<a href=${href} aria-current=${href === current ? "page" : null}>${text}</a>`,
    )}
  </nav>
`;
