// Unsaved edits of a camera. Saving changes only the fields that were edited.

import { Problem, get, path, send } from "../core/api.js";
import { zoneName } from "../core/format.js";
import { refreshCameras } from "../core/live.js";
import { useRef, useState } from "../core/view.js";
import { calibrationFrom } from "./survey.js";

/** Edits closer together than this, as in a drag or a typed word, are undone as one. */
const PAUSE_MS = 500;

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

/** The stated zones, or else the whole view. */
export const zonesOf = (camera) => (camera.zones.length ? camera.zones : [{ id: "all" }]);

/** Without the fields that are empty, at any depth, so that they take their defaults. */
export const withoutBlanks = (value) =>
  JSON.parse(
    JSON.stringify(value, (_, field) => (field === null || field === "" ? undefined : field)),
  );

/** A camera as the API takes it. An empty password keeps the stored one. */
export function asBody({ survey, forgetPassword, ...camera }) {
  const body = { ...withoutBlanks(camera), username: camera.username || null };
  return forgetPassword && !camera.password ? { ...body, password: null } : body;
}

/** The problem with its places named as the console names them. */
export function inPlainWords(problem, camera) {
  const place = (field) =>
    field
      .replace(/rules\.(\d+)/, (_, n) => `rule ${Number(n) + 1}`)
      .replace(/^masks\.(\d+)/, (_, n) => `mask ${Number(n) + 1}`)
      .split(".")
      .map((part, index, [first]) =>
        first === "zones" && index === 1 ? zoneName(camera.zones[part]) : part,
      )
      .filter((part) => !["", "zones", "polygon", "calibration"].includes(part))
      .join(", ");
  const lines = problem.errors?.map(({ field, detail }) =>
    [place(field), detail].filter(Boolean).join(": "),
  );
  return lines?.length ? new Problem(problem.status, lines.join("; ")) : problem;
}

/** `edits.survey` stands for the calibration, which is worked out from it on saving. */
export function useDraft(saved) {
  const [steps, setSteps] = useState([]);
  const began = useRef();
  const editedMs = useRef(-Infinity);
  const edits = steps.at(-1) ?? {};
  if (!steps.length) began.current = saved;
  const camera = { ...saved, ...edits };

  function edit(fields) {
    const joined = performance.now() - editedMs.current < PAUSE_MS;
    editedMs.current = performance.now();
    setSteps((all) => [...(joined ? all.slice(0, -1) : all), { ...all.at(-1), ...fields }]);
  }

  async function save() {
    const address = path`cameras/${saved.id}`;
    const { survey, ...changes } = edits;
    try {
      if (survey) changes.calibration = await calibrationFrom(survey);
      const stored = await get(address);
      const clash = Object.keys(changes).find((name) => !same(stored[name], began.current[name]));
      if (clash) {
        throw new Error(
          `Someone else has changed this camera's ${clash}. Discard your changes to see theirs.`,
        );
      }
      began.current = await send("PUT", address, asBody({ ...stored, ...changes }));
    } catch (error) {
      throw inPlainWords(error, camera);
    }
    await refreshCameras();
    // What was typed while saving is still unsaved.
    setSteps((all) => (all.at(-1) === edits ? [] : all));
  }

  return {
    saved,
    camera,
    calibrated: edits.survey ? edits.survey.method !== "none" : Boolean(saved.calibration),
    dirty: Object.keys(edits).some((name) => !same(edits[name], saved[name])),
    edit,
    save,
    undo: () => {
      editedMs.current = -Infinity;
      setSteps((all) => all.slice(0, -1));
    },
    discard: () => setSteps([]),
  };
}
