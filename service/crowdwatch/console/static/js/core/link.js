// The one event stream of the page, and whether it can be trusted.

import { get } from "./api.js";
import { Cell } from "./cell.js";

/** The server pings every 2 s. */
const SILENCE_MS = 7000;
const RETRY_MS = 1500;

/** "connecting", "live" or "lost". */
export const link = new Cell("connecting");

/**
 * Keeps the stream open, and passes each event's data to the handler of its name. The link is live
 * once `catchUp` has fetched what the stream does not replay. Returns the function that ends it.
 */
export function connect(handlers, { catchUp, onLost }) {
  let stream, retry, heardMs;
  let wallClockMs = Date.now() - performance.now();

  function drop() {
    if (!stream) return;
    stream.close();
    stream = null;
    onLost();
    link.set("lost");
    // A stream cannot tell that it was refused. This signs out if the session has ended.
    get("session", 5).catch(() => {});
    retry = setTimeout(open, RETRY_MS);
  }

  function open() {
    const own = (stream = new EventSource("events"));
    let leastDelayMs = Infinity;
    heardMs = performance.now();
    own.onerror = drop;
    own.onopen = () =>
      catchUp().then(
        () => stream === own && link.set("live"),
        () => stream === own && drop(),
      );
    // A stream that falls behind, as on a choked network, brings old figures as if they were new.
    const ping = ({ time }) => {
      const delayMs = performance.now() - Date.parse(time);
      leastDelayMs = Math.min(leastDelayMs, delayMs);
      if (delayMs - leastDelayMs > SILENCE_MS) drop();
    };
    for (const [name, handle] of Object.entries({ ...handlers, ping })) {
      own.addEventListener(name, (event) => {
        heardMs = performance.now();
        handle(JSON.parse(event.data));
      });
    }
  }

  function check() {
    // The monotonic clock stops while a computer sleeps, so a leap of the other one is suspect too.
    const leapMs = Date.now() - performance.now() - wallClockMs;
    wallClockMs += leapMs;
    if (performance.now() - heardMs > SILENCE_MS || leapMs > SILENCE_MS) drop();
  }

  const watchdog = setInterval(check, 500);
  document.addEventListener("visibilitychange", check);
  open();
  return () => {
    clearInterval(watchdog);
    clearTimeout(retry);
    document.removeEventListener("visibilitychange", check);
    stream?.close();
    stream = null;
    link.set("connecting");
  };
}
