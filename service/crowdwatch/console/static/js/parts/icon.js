// Line icons on a 24-unit square.

import { html } from "../core/view.js";

const RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
const SPEAKER = "M3 9v6h4l5 4V5L7 9z";
const BELL = "M5 17h14l-2-3v-4a5 5 0 0 0-10 0v4zM10 21h4";

const PATHS = {
  bell: BELL,
  blind: "M2 12q10-13 20 0q-10 13-20 0M4 3l16 18",
  camera: "M3 6h12v12H3zM15 11l6-4v10l-6-4",
  check: "M5 13l4 4L19 7",
  close: "M6 6l12 12M18 6L6 18",
  critical: "M8 2h8l6 6v8l-6 6H8l-6-6V8zM12 7v6M12 17v.1",
  download: "M12 4v11M7 11l5 5l5-5M5 20h14",
  falling: "M6 6l12 12M18 9v9H9",
  info: `${RING}M12 11v5M12 8v.1`,
  key: "M3 16a4 4 0 1 0 8 0a4 4 0 1 0-8 0M10 13l9-9M16 7l3 3",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  minus: `${RING}M8 12h8`,
  muted: `${SPEAKER}M16 9l6 6M22 9l-6 6`,
  plus: "M12 5v14M5 12h14",
  print: "M7 9V3h10v6M7 17H4V9h16v8h-3M7 14h10v7H7z",
  rising: "M6 18L18 6M9 6h9v9",
  send: "M21 3L3 10l8 3l3 8zM11 13L21 3",
  setup: "M4 7h9M17 7h3M15 4v6M4 17h3M11 17h9M9 14v6",
  silence: `${BELL}M4 3l16 18`,
  sound: `${SPEAKER}M16 9q2 3 0 6M19 6q4 6 0 12`,
  steady: "M4 12h16M14 6l6 6l-6 6",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M8 5L3 10l5 5M3 10h12a5 5 0 0 1 0 10h-3",
  wall: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  warning: "M12 3L2 20h20zM12 10v4M12 17v.1",
  zone: "M7 5l12 2l2 12H3z",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
