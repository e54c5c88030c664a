// The buttons and keys that move one player, or two together.

import { fill, h } from "../../common/dom.js";
import { pick } from "../dialogs.js";
import { recall, remember } from "../room.js";
import { clamp, icon, iconButton } from "../widgets.js";
import { SPEEDS } from "./player.js";

const DIGITS = [..."123456789"];

/** `decks` are { player, timeline }, and `middle` goes between the two groups of buttons. */
export function transport(decks, middle) {
  const players = decks.map((deck) => deck.player);
  const [first] = players;
  const each = (work) => players.filter((player) => player.film).forEach(work);
  const playing = () => players.some((player) => player.playing);

  function toggle() {
    if (playing()) return each((player) => player.pause());
    // The shorter episode waits at its end for the longer.
    const rewind = players.every((player) => player.film && player.atEnd);
    each((player) => (rewind || !player.atEnd) && player.play());
  }
  function setSpeed(speed) {
    remember("speed", speed);
    for (const player of players) player.setSpeed(speed);
  }
  const faster = (by) =>
    setSpeed(SPEEDS[clamp(SPEEDS.indexOf(first.speed) + by, 0, SPEEDS.length - 1)]);
  const step = (by) => each((player) => player.step(by));
  const leap = (by) =>
    each((player) => player.seek(player.position + by * Math.ceil(player.doc.fps)));
  const toEnd = (last) =>
    each((player) => {
      const [start, end] = player.film.exported ?? [0, player.film.length];
      player.pause();
      player.seek(last ? end - 1 : start);
    });
  function zoom(factor) {
    for (const { player, timeline } of decks)
      if (player.film) timeline.view.zoom(factor, player.time);
  }
  function camera(place) {
    const name = first.doc.screens[place]?.name;
    for (const player of players) player.stage.choose(name);
  }
  async function choosePlots() {
    const { plots } = decks[0].timeline;
    const option = (plot) => ({ name: plot.title, detail: plots.isShown(plot) && "shown", plot });
    const chosen =
      first.film?.plots.length && (await pick("Show or hide a plot", first.film.plots.map(option)));
    if (chosen) plots.toggle(chosen.plot);
    for (const deck of decks) deck.timeline.plots.build();
  }

  const play = h("button.btn.primary.square", { onclick: toggle });
  const speeds = SPEEDS.map((speed) =>
    h("button", { onclick: () => setSpeed(speed) }, `${speed}×`),
  );
  function showPace() {
    fill(play, icon(playing() ? "pause" : "play")).ariaLabel = playing() ? "Pause" : "Play";
    speeds.forEach((button, n) => (button.ariaPressed = SPEEDS[n] === first.speed));
  }
  for (const player of players) player.addEventListener("pace", showPace);
  setSpeed(SPEEDS.find((speed) => speed === recall("speed")) ?? 1);

  const zoomButton = (text, label, factor) =>
    h(
      "button.btn.ghost.square",
      { onclick: () => zoom(factor), title: label, "aria-label": label },
      text,
    );
  const element = h(
    "div.transport",
    iconButton("back", "Previous frame", () => step(-1)),
    play,
    iconButton("forward", "Next frame", () => step(1)),
    h("div.choice.speeds", { role: "group", "aria-label": "Speed" }, speeds),
    h("div.middle", middle),
    h("button.btn.ghost", { onclick: choosePlots }, "Plots"),
    zoomButton("−", "Zoom out", 0.5),
    zoomButton("+", "Zoom in", 2),
  );
  const keys = [
    [[" "], "Play or pause", toggle],
    [["ArrowLeft", "ArrowRight"], "One frame", (n) => step(n ? 1 : -1)],
    [["Shift+ArrowLeft", "Shift+ArrowRight"], "One second", (n) => leap(n ? 1 : -1), ["Shift+← →"]],
    [["ArrowUp", "ArrowDown"], "Previous or next mark", (n) => each((p) => toMark(p, n))],
    [["Home", "End"], "First or last row", toEnd],
    [[",", "."], "Slower or faster", (n) => faster(n ? 1 : -1)],
    [
      ["-", "+", "0", "="],
      "Zoom out, in, or to fit",
      (n) => zoom([0.5, 2, 0, 2][n]),
      ["-", "+", "0"],
    ],
    [DIGITS, "One camera, large", camera, ["1–9"]],
    [["Shift+P"], "Show or hide a plot", choosePlots],
  ];
  return { element, keys };
}

/** To the next of `times` in either direction. Gives that time. */
export function toNext(player, times, forwards) {
  const sorted = times.filter((ns) => ns !== null).sort((a, b) => (forwards ? a - b : b - a));
  const found = sorted.find(
    (ns) => (player.film.from(ns) - player.position) * (forwards ? 1 : -1) > 0,
  );
  if (found !== undefined) player.goTo(found);
  return found;
}

function toMark(player, forwards) {
  const { segments, failures, interventions, trim } = player.doc;
  const times = [
    ...[...segments, ...interventions].map((each) => each.start_ns),
    ...failures.flatMap((each) => [each.at_ns, each.recovered_ns]),
    ...(trim ?? []),
  ];
  toNext(player, [-Infinity, Infinity, ...times], forwards);
}
