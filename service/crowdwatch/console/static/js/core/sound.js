// The alert sound. Browsers block it until the page has been clicked or typed in.

import { Cell } from "./cell.js";

const NOTES_HZ = {
  warning: [660, 880],
  critical: [988, 740, 988, 740, 988],
  lost: [440, 330, 220],
};
const NOTE_S = 0.2;

const audio = new AudioContext();
let muted = false;
let playingUntil = 0;

/** "on", "muted" or "blocked". Muting lasts only until the page is loaded again. */
export const sound = new Cell("blocked");

function report() {
  sound.set(muted ? "muted" : audio.state === "running" ? "on" : "blocked");
}

export function mute(wanted) {
  muted = wanted;
  report();
}

export function play(kind) {
  if (sound.value !== "on" || playingUntil > audio.currentTime + 1) return;
  for (const hz of NOTES_HZ[kind]) {
    const start = Math.max(playingUntil, audio.currentTime);
    const note = new OscillatorNode(audio, { type: "triangle", frequency: hz });
    const volume = new GainNode(audio, { gain: 0 });
    volume.gain.setValueAtTime(0, start).linearRampToValueAtTime(0.5, start + 0.02);
    volume.gain.linearRampToValueAtTime(0, start + NOTE_S);
    note.connect(volume).connect(audio.destination);
    playingUntil = start + NOTE_S;
    note.start(start);
    note.stop(playingUntil);
  }
}

audio.addEventListener("statechange", report);
for (const gesture of ["click", "keyup"]) addEventListener(gesture, () => audio.resume());
report();
