// The operator node's tones. A browser plays nothing until the page has been touched.

import { $, setText } from "../common/dom.js";

const BEHIND_S = 1;
const button = $("#sound");
const tones = new Map();
const audio = new AudioContext();
let muted = localStorage.getItem("muted") === "yes";
let freeAt = 0;

export async function loadSounds(names) {
  for (const name of names.filter((each) => !tones.has(each))) {
    try {
      const response = await fetch(`/sounds/${name}.wav`);
      tones.set(name, await audio.decodeAudioData(await response.arrayBuffer()));
    } catch {
      return; // the next connection tries again
    }
  }
}

export function play(name) {
  if (muted || audio.state !== "running" || !tones.has(name)) return;
  const at = Math.max(freeAt, audio.currentTime);
  if (at - audio.currentTime > BEHIND_S) return;
  const source = new AudioBufferSourceNode(audio, { buffer: tones.get(name) });
  source.connect(audio.destination);
  source.start(at);
  freeAt = at + source.buffer.duration + 0.04;
}

function show() {
  const blocked = !muted && audio.state !== "running";
  button.dataset.sound = muted ? "muted" : blocked ? "blocked" : "on";
  setText(button, muted ? "Muted" : blocked ? "Tap for sound" : "Sound on");
}

button.addEventListener("click", async () => {
  muted = button.dataset.sound === "on";
  localStorage.setItem("muted", muted ? "yes" : "no");
  show();
  await audio.resume();
  play("pick");
});
for (const kind of ["pointerup", "keydown"]) {
  addEventListener(kind, (event) => event.target !== button && audio.resume(), true);
}
audio.addEventListener("statechange", show);
show();
