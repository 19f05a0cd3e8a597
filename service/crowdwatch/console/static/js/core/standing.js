// How a camera, a zone or an alert stands: a tone, with the word and the icon that go with it.

/** Worst first. A camera that cannot see may hide anything, so it comes before a warning. */
const ORDER = ["critical", "blind", "warning", "quiet", "normal"];
/** Within a camera nothing hides a crowd, and one watched zone makes the camera watched. */
const ZONE_ORDER = ["critical", "warning", "blind", "normal", "quiet"];

const standing = (tone, icon, label) => ({ tone, icon, label, rank: ORDER.indexOf(tone) });
const blind = (label) => standing("blind", "blind", label);

export const LEVELS = {
  critical: standing("critical", "critical", "Critical"),
  warning: standing("warning", "warning", "Warning"),
  normal: standing("normal", "check", "Normal"),
};

const UNWATCHED = standing("quiet", "minus", "Unwatched");
const OFF_SCHEDULE = standing("quiet", "minus", "No rule in force");
const UNMEASURED = blind("Not measured");
export const STATUSES = {
  connecting: blind("Connecting"),
  offline: blind("Offline"),
  stale: blind("Stale"),
  frozen: blind("Frozen"),
  obscured: blind("Obscured"),
  moved: blind("Moved"),
  lost: blind("No connection"),
};

export function zoneStanding(figures) {
  if (figures?.level) return LEVELS[figures.level];
  if (figures?.count == null) return UNMEASURED;
  return figures.watched ? OFF_SCHEDULE : UNWATCHED;
}

/** The id and figures of the zone that matters most, or nothing. */
export function worstZone(reading) {
  const weight = ([, figures]) => ZONE_ORDER.indexOf(zoneStanding(figures).tone);
  const crowding = ([, figures]) => figures.peak_density ?? figures.density ?? figures.count ?? 0;
  const zones = Object.entries(reading.zones ?? {});
  return zones.sort((a, b) => weight(a) - weight(b) || crowding(b) - crowding(a))[0] ?? [];
}

export function cameraStanding(reading) {
  if (reading.status !== "ok") return STATUSES[reading.status] ?? blind(reading.status);
  return zoneStanding(worstZone(reading)[1]);
}

/** Worst first, and then newest first. */
export const byUrgency = (a, b) =>
  LEVELS[a.severity].rank - LEVELS[b.severity].rank ||
  Date.parse(b.opened_at) - Date.parse(a.opened_at);
