// Live pictures. Each is dropped as soon as it is too old, or a newer one cannot be had.

import { get, path, request, withQuery } from "../core/api.js";
import { useCell } from "../core/cell.js";
import { link } from "../core/link.js";
import { staleAfterS } from "../core/live.js";
import { useEffect, useState } from "../core/view.js";

/** A browser opens six connections to a server. The stream and the user's actions need theirs. */
const AT_ONCE = 2;
const TIMEOUT_S = 8;

const waiting = [];
let underWay = 0;

async function inTurn(job) {
  if (underWay < AT_ONCE) underWay++;
  else await new Promise((resolve) => waiting.push(resolve));
  try {
    return await job();
  } finally {
    if (waiting.length) waiting.shift()();
    else underWay--;
  }
}

function useFeed(camera, load, everyS, wanted) {
  const active = useCell(link) !== "lost" && wanted;
  const [picture, setPicture] = useState(null);
  useEffect(() => {
    if (!active) return;
    let stopped = false;
    let next, expiry;
    const run = async () => {
      let askedMs;
      const fetched = await inTurn(() => {
        askedMs = performance.now();
        return stopped || document.hidden ? null : load().catch(() => null);
      });
      if (stopped) return;
      const ageMs = performance.now() - askedMs + (fetched?.age_s ?? 0) * 1000;
      clearTimeout(expiry);
      expiry = setTimeout(setPicture, staleAfterS(camera) * 1000 - ageMs, null);
      setPicture(fetched);
      next = setTimeout(run, (fetched ? everyS : 1) * 1000);
    };
    run();
    return () => {
      stopped = true;
      clearTimeout(next);
      clearTimeout(expiry);
      setPicture(null);
    };
  }, [camera.id, camera.fps, everyS, active]);
  useEffect(() => () => picture?.bitmap.close(), [picture]);
  return active ? picture : null;
}

export const decodeJpeg = (base64) =>
  createImageBitmap(new Blob([Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))]));

/** `{bitmap}` or null. */
export function useThumbnail(camera, { width, everyS, wanted }) {
  const load = async () => {
    const address = withQuery(path`cameras/${camera.id}/snapshot`, { plain: true, width });
    const response = await request("GET", address, undefined, TIMEOUT_S);
    return { bitmap: await createImageBitmap(await response.blob()) };
  };
  return useFeed(camera, load, everyS, wanted);
}

/** `{bitmap, heads, image_size, time}` or null. */
export function useFrame(camera, everyS) {
  const load = async () => {
    const { jpeg, ...frame } = await get(path`cameras/${camera.id}/frame`, TIMEOUT_S);
    return { ...frame, bitmap: await decodeJpeg(jpeg) };
  };
  return useFeed(camera, load, everyS, true);
}
