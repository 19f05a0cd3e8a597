// The page's address, kept after the `#`.

import { Cell } from "./cell.js";
import { useEffect } from "./view.js";

function parse(hash) {
  const [address, query] = hash.replace(/^#\/?/, "").split("?");
  return { parts: address.split("/"), query: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = new Cell(parse(location.hash));

/** While there are unsaved changes: the start of the addresses that keep them. */
let unsavedUnder = null;

export function go(hash) {
  location.hash = hash;
}

export function useUnsavedWarning(unsaved, under) {
  useEffect(() => {
    unsavedUnder = unsaved ? under : null;
    return () => void (unsavedUnder = null);
  }, [unsaved, under]);
}

addEventListener("hashchange", (event) => {
  const leaving = unsavedUnder && !location.hash.startsWith(unsavedUnder);
  if (leaving && !confirm("Leave without saving your changes?")) {
    history.replaceState(null, "", event.oldURL);
  } else {
    route.set(parse(location.hash));
  }
});

addEventListener("beforeunload", (event) => {
  if (unsavedUnder) event.preventDefault();
});
