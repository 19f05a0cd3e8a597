// The view library, under one import.

import htm from "../../vendor/htm/htm.js";
import { h } from "../../vendor/preact/preact.js";

export { Component, Fragment, render } from "../../vendor/preact/preact.js";
export * from "../../vendor/preact/hooks.js";
export const html = htm.bind(h);
