// A value that components can follow. Only those that read a cell render when it changes.

import { useLayoutEffect, useState } from "./view.js";

export class Cell {
  #listeners = new Set();

  constructor(value) {
    this.value = value;
  }

  set(value) {
    if (Object.is(value, this.value)) return;
    this.value = value;
    for (const listener of [...this.#listeners]) listener(value);
  }

  /** As `set`, but an equal copy is no change. */
  setIfDifferent(value) {
    if (JSON.stringify(value) !== JSON.stringify(this.value)) this.set(value);
  }

  /** Returns the function that stops listening. */
  listen(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useCell(cell) {
  const [, show] = useState(cell.value);
  useLayoutEffect(() => {
    show(cell.value);
    return cell.listen(show);
  }, [cell]);
  return cell.value;
}
