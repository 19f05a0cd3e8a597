// What is true now: the cameras, their readings and the open alerts.

import { getAll, path, post } from "./api.js";
import { Cell } from "./cell.js";
import { nameOf } from "./format.js";
import { connect, link } from "./link.js";
import { byUrgency, cameraStanding } from "./standing.js";

/** The definitions, as a list; undefined until they are known. */
export const cameras = new Cell(undefined);
/** Each camera's standing, by id. Unlike the readings, it seldom changes. */
export const standings = new Cell({});
/** The most urgent first. */
export const openAlerts = new Cell([]);
/** The latest alert event. */
export const alertEvent = new Cell(null);

const readings = new Map();
const expiries = new Map();
const fetchesOfAlerts = new Set();
let camerasAsked = 0;
let camerasShown = 0;

const unknown = (status, detail) => ({ status, detail, count: null, zones: {}, groups: [] });
const LOST = unknown("lost", "The console has lost the server.");

export const cameraById = (id) => cameras.value?.find((camera) => camera.id === id);
export const cameraName = (id) => (id ? nameOf(cameraById(id) ?? { id }) : "System");
export const staleAfterS = (camera) => Math.max(10, 3 / (camera?.fps ?? 2));

export const cameraOptions = (anyLabel) => [
  ["", anyLabel],
  ...(cameras.value ?? []).map((camera) => [camera.id, nameOf(camera)]),
];

/** The cell of a camera's reading. It never holds an old figure. */
export function readingOf(id) {
  if (!readings.has(id)) {
    readings.set(id, new Cell(link.value === "lost" ? LOST : unknown("connecting")));
  }
  return readings.get(id);
}

function show(id, reading) {
  clearTimeout(expiries.get(id));
  readingOf(id).set(reading);
  const standing = cameraStanding(reading);
  if (standings.value[id] !== standing) standings.set({ ...standings.value, [id]: standing });
}

function onReading(reading) {
  const id = reading.camera;
  show(id, reading);
  if (reading.status !== "ok") return;
  const heardMs = performance.now();
  // The first readings come before the definitions, so the limit is looked up again at its end.
  const expire = () => {
    const leftMs = heardMs + staleAfterS(cameraById(id)) * 1000 - performance.now();
    if (leftMs > 0) expiries.set(id, setTimeout(expire, leftMs));
    else show(id, unknown("stale", "No new reading has come."));
  };
  expire();
}

function withAlert(alerts, alert) {
  const others = alerts.filter(({ id }) => id !== alert.id);
  return (alert.state === "open" ? [...others, alert] : others).sort(byUrgency);
}

function onAlert(event) {
  for (const meanwhile of fetchesOfAlerts) meanwhile.push(event.data);
  openAlerts.set(withAlert(openAlerts.value, event.data));
  alertEvent.set(event);
}

async function refreshAlerts() {
  // Events that come while the list is on its way may be newer than it.
  const meanwhile = [];
  fetchesOfAlerts.add(meanwhile);
  try {
    const fetched = await getAll("alerts", { state: "open", limit: 1000 });
    openAlerts.setIfDifferent(meanwhile.reduce(withAlert, fetched.sort(byUrgency)));
  } finally {
    fetchesOfAlerts.delete(meanwhile);
  }
}

export async function refreshCameras() {
  const turn = ++camerasAsked;
  const fetched = await getAll("cameras");
  if (turn < camerasShown) return;
  camerasShown = turn;
  cameras.setIfDifferent(fetched);
}

export async function acknowledge(alert, body = {}) {
  await post(path`alerts/${alert.id}/ack`, body);
  await refreshAlerts();
}

/** Starts following the server. Returns the function that stops it. */
export function follow() {
  const catchUp = () => Promise.all([refreshCameras(), refreshAlerts()]);
  const blank = () => readings.forEach((_, id) => show(id, LOST));
  const disconnect = connect(
    { reading: onReading, alert: onAlert, cameras: () => refreshCameras().catch(() => {}) },
    { catchUp, onLost: blank },
  );
  // No event says that an alert was silenced, and a fetch may have failed.
  const poll = setInterval(() => link.value === "live" && catchUp().catch(() => {}), 10_000);
  return () => {
    clearInterval(poll);
    disconnect();
    blank();
    cameras.set(undefined);
    openAlerts.set([]);
  };
}
