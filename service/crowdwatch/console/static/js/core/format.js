// Figures, times and names as people read them.

export const UNKNOWN = "—";

export const METRICS = {
  count: { label: "Count", unit: "people", digits: 0 },
  density: { label: "Mean density", unit: "/m²", digits: 2 },
  peak_density: { label: "Hotspot density", unit: "/m²", digits: 1 },
  group_size: { label: "Largest group", unit: "people", digits: 0 },
  time_to_threshold: { label: "Time to threshold", unit: "s", digits: 0 },
  speed: { label: "Speed", unit: "m/s", digits: 1 },
  pressure: { label: "Crowd pressure", unit: "/s²", digits: 3 },
  dispersal: { label: "People running", unit: "people", digits: 0 },
};

export const metricLabel = (metric) => METRICS[metric]?.label ?? "Health";

export const METRIC_OPTIONS = Object.keys(METRICS).map((metric) => [metric, metricLabel(metric)]);

export function figure(metric, value) {
  if (value == null || !METRICS[metric]) return UNKNOWN;
  const { unit, digits } = METRICS[metric];
  const number = value.toFixed(digits);
  return `${number} ${number === "1" && unit === "people" ? "person" : unit}`;
}

export function duration(seconds) {
  const s = Math.max(0, Math.round(seconds));
  if (s < 60) return `${s} s`;
  if (s < 3600) return `${Math.floor(s / 60)} min${s % 60 && s < 600 ? ` ${s % 60} s` : ""}`;
  if (s < 172800) return `${Math.floor(s / 3600)} h ${Math.floor((s % 3600) / 60)} min`;
  return `${Math.round(s / 86400)} days`;
}

export const between = (start, end) => duration((Date.parse(end) - Date.parse(start)) / 1000);

const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (time) => (time ? format.format(new Date(time)) : UNKNOWN);
};

export const clock = formatter({ timeStyle: "medium" });
export const dateTime = formatter({ dateStyle: "medium", timeStyle: "medium" });
export const zonedTime = formatter({ dateStyle: "medium", timeStyle: "long" });

export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const nameOf = (thing) => thing.name || thing.id;
export const zoneName = (zone) => zone.name || (zone.id === "all" ? "Whole view" : zone.id);

/** An id made from a name, unlike those that are `taken`. */
export function idFrom(name, fallback, taken) {
  const plain = name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  const stem =
    plain
      .match(/[a-z0-9]+/g)
      ?.join("-")
      .slice(0, 56) ?? fallback;
  let id = stem;
  for (let n = 2; taken.includes(id); n++) id = `${stem}-${n}`;
  return id;
}
