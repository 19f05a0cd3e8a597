// When the console sounds.

import { link } from "./link.js";
import { openAlerts } from "./live.js";
import { play, sound } from "./sound.js";

const REPEAT_MS = 10_000;

export const needsAttention = (alert) => !alert.acknowledged_at && !alert.silenced;

/**
 * Sounds once for each new or escalated alert, and again and again for an unacknowledged critical
 * one or a lost link. Returns the function that stops it.
 */
export function soundAlarms() {
  let heard = new Set();

  function announce() {
    if (sound.value !== "on") return;
    const key = (alert) => `${alert.id} ${alert.severity}`;
    const pressing = openAlerts.value.filter(needsAttention);
    const news = pressing.find((alert) => !heard.has(key(alert)));
    heard = new Set(pressing.map(key));
    if (news) play(news.severity);
  }

  function remind() {
    if (link.value === "lost") play("lost");
    else if (openAlerts.value.find(needsAttention)?.severity === "critical") play("critical");
  }

  const timer = setInterval(remind, REPEAT_MS);
  const stops = [
    openAlerts.listen(announce),
    sound.listen(announce),
    link.listen((state) => state === "lost" && play("lost")),
    () => clearInterval(timer),
  ];
  return () => stops.forEach((stop) => stop());
}
