// The live pictures. A hidden page closes its socket, and the server then drops the subscriptions.

import { $, fill, h, setText } from "../common/dom.js";
import { Socket } from "./connection.js";

const STALE_MS = 1500;
const GAP_PX = 10;
const area = $("#cameras");
let tiles = [];
let watchedSince = 0;

const socket = new Socket("/frames", { message: draw });

export function showCameras(cameras) {
  tiles = cameras.map(makeTile);
  fill(area, tiles.map((tile) => tile.element));
  $("#middle").dataset.cameras = Math.min(tiles.length, 3);
  $("#middle").classList.remove("enlarged");
  socket.close();
  watch();
  arrange();
}

function makeTile({ name, rate }) {
  const canvas = h("canvas", { width: 4, height: 3 });
  const problem = h("span.problem");
  const element = h(
    "button.camera",
    { title: "Enlarge", dataset: { name, picture: "none" }, onclick: () => enlarge(element) },
    canvas,
    h("span.name.clip", name),
    problem,
  );
  const context = canvas.getContext("bitmaprenderer");
  return { element, canvas, context, problem, limit: Math.max(STALE_MS, 3000 / rate), drawnAt: 0 };
}

function enlarge(element) {
  $("#middle").classList.toggle("enlarged", element.classList.toggle("chosen"));
  arrange();
}

function watch() {
  watchedSince = performance.now();
  if (document.hidden) socket.close();
  else socket.open();
}

async function draw(data) {
  const said = typeof data === "string" ? JSON.parse(data) : null;
  const number = said ? said.camera : new Uint8Array(data)[0];
  const tile = tiles[number];
  if (!tile) return;
  tile.why = said?.problem;
  try {
    if (!said) paint(tile, await createImageBitmap(new Blob([new Uint8Array(data, 1)])));
  } catch {
    tile.why = "its JPEG cannot be decoded";
  }
  judge(tile);
  socket.send(String(number));
}

function paint(tile, bitmap) {
  if (tile.canvas.width !== bitmap.width || tile.canvas.height !== bitmap.height) {
    Object.assign(tile.canvas, { width: bitmap.width, height: bitmap.height });
    arrange();
  }
  tile.context.transferFromImageBitmap(bitmap);
  tile.drawnAt = performance.now();
}

function judge(tile) {
  const now = performance.now();
  const live = tile.drawnAt > 0 && now - tile.drawnAt < tile.limit;
  const starting = !tile.why && now - watchedSince < 2 * tile.limit;
  const picture = live ? "live" : starting ? "none" : "stale";
  const since = tile.drawnAt ? ` for ${Math.round((now - tile.drawnAt) / 1000)} s` : "";
  if (tile.element.dataset.picture !== picture) tile.element.dataset.picture = picture;
  setText(tile.problem, picture === "stale" ? `No picture${since}${tile.why ? `: ${tile.why}` : ""}` : "");
}

/** Chooses the number of columns that makes the pictures largest. */
function arrange() {
  const chosen = tiles.filter((tile) => tile.element.classList.contains("chosen"));
  const shown = chosen.length ? chosen : tiles;
  if (!shown.length) return;
  const aspect = shown[0].canvas.width / shown[0].canvas.height;
  const share = (length, count) => (length - GAP_PX * (count - 1)) / count;
  const widths = shown.map((_, index) => {
    const rows = Math.ceil(shown.length / (index + 1));
    return Math.min(share(area.clientWidth, index + 1), share(area.clientHeight, rows) * aspect);
  });
  const width = Math.max(...widths);
  area.style.setProperty("--columns", widths.lastIndexOf(width) + 1);
  area.style.setProperty("--gap", `${GAP_PX}px`);
}

new ResizeObserver(arrange).observe(area);
document.addEventListener("visibilitychange", watch);
setInterval(() => {
  tiles.forEach(judge);
  socket.send("here");
}, 500);
