// A survey is what the calibration form holds: a method, and what was clicked and typed for it.

import { post } from "../core/api.js";

const distance = (a, b) => Math.round(Math.hypot(a[0] - b[0], a[1] - b[1]) * 1000) / 1000;

/** The survey that describes a stored calibration. */
export function surveyOf(calibration) {
  const { floor_points: points, ...typed } = calibration ?? {};
  const survey = { ...typed, points, corners: [], rectangle: true };
  if (!points) return { ...survey, method: calibration ? "angles" : "none" };
  if (points.length > 4) return { ...survey, method: "points" };
  const [a, b, c, d] = points.map((point) => point.floor_m);
  const [ab, bc, cd, da, ac] = [
    [a, b],
    [b, c],
    [c, d],
    [d, a],
    [a, c],
  ].map((ends) => distance(...ends));
  const rectangle = [ab - cd, bc - da, ac - Math.hypot(ab, bc)].every(
    (miss) => Math.abs(miss) < 0.005,
  );
  return {
    ...survey,
    method: "corners",
    corners: points.map((p) => p.image),
    ab,
    bc,
    cd,
    da,
    ac,
    rectangle,
  };
}

/** What the user has yet to do, if anything. */
export function nextStep(survey) {
  const given = (...names) => names.every((name) => survey[name] != null);
  if (survey.method === "angles" && !given("camera_height_m", "tilt_deg", "hfov_deg")) {
    return "Type the camera's height, tilt and field of view.";
  }
  if (survey.method !== "corners") return null;
  if (survey.corners.length < 4)
    return `Click corner ${"ABCD"[survey.corners.length]} on the floor.`;
  return given("ab", "bc") && (survey.rectangle || given("cd", "da", "ac"))
    ? null
    : "Type the distances.";
}

async function floorPoints({ points, corners, rectangle, ab, bc, cd, da, ac }) {
  if (points) return points;
  const lengths = rectangle ? { sides_m: [ab, bc] } : { sides_m: [ab, bc, cd, da], diagonal_m: ac };
  return (await post("calibration/corners", { corners, ...lengths })).floor_points;
}

/** Null for none. `points`, the stored floor points, count until a corner or a distance is edited. */
export async function calibrationFrom(survey) {
  if (survey.method === "none") return null;
  if (nextStep(survey)) throw new Error(`The calibration is not finished. ${nextStep(survey)}`);
  const { camera_height_m, tilt_deg, hfov_deg, image_size } = survey;
  const common = { camera_height_m, head_height_m: survey.head_height_m ?? undefined, image_size };
  if (survey.method === "angles") return { ...common, tilt_deg, hfov_deg };
  return { ...common, floor_points: await floorPoints(survey) };
}
