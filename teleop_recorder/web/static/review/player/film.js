// An episode's positions: their times, each camera's frame number, and the plotted values.

import { episodeUrl, getBytes } from "../api.js";

const JPEG = 0;

export class Film {
  static async load(id, signal) {
    return new Film(await getBytes(episodeUrl(id, "/film"), signal));
  }

  constructor(buffer) {
    const size = new DataView(buffer).getUint32(0, true);
    const about = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, size)));
    const array = (Kind, at, length = about.length) => new Kind(buffer, 4 + size + at, length);
    const points = Math.ceil(about.length / about.stride);
    const lines = (listed) =>
      new Map(listed.map(([n, at]) => [n, array(Float32Array, at, points)]));
    Object.assign(this, about);
    this.times = array(Float64Array, about.times);
    this.cameras = new Map(Object.entries(about.cameras));
    for (const camera of this.cameras.values()) {
      camera.numbers = array(Int32Array, camera.numbers);
      camera.offsets_ms = array(Float32Array, camera.offsets_ms);
    }
    for (const plot of this.plots) {
      plot.measured = lines(plot.measured);
      plot.commanded = lines(plot.commanded);
    }
  }

  /** The first position at or after `ns`, or else the last. */
  from(ns) {
    let [low, high] = [0, this.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.times[middle] < ns) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  nearest(ns) {
    const after = this.from(ns);
    return after && ns - this.times[after - 1] <= this.times[after] - ns ? after - 1 : after;
  }

  /** The exported row at a position, or null. */
  row(position) {
    const [first, end] = this.exported ?? [0, 0];
    return position >= first && position < end ? position - first : null;
  }
}

/** Each camera's picture at a position, all decoded, so that they can be drawn at one stroke. */
export function loadPictures(doc, film, position, signal) {
  const numbers = doc.screens.map(({ name }) => film.cameras.get(name)?.numbers[position] ?? -1);
  return decode(getBytes(episodeUrl(doc.id, `/frames?numbers=${numbers}`), signal));
}

export const loadOpening = (doc, signal) =>
  decode(getBytes(episodeUrl(doc.id, "/opening"), signal));

/** Each is an ImageBitmap, or a string that says why there is none. */
async function decode(request) {
  const buffer = await request;
  const [view, pictures] = [new DataView(buffer), []];
  for (let at = 0; at < buffer.byteLength;) {
    const bytes = new Uint8Array(buffer, at + 5, view.getUint32(at + 1, true));
    pictures.push(
      view.getUint8(at) === JPEG
        ? createImageBitmap(new Blob([bytes])).catch(() => "its JPEG data cannot be decoded")
        : new TextDecoder().decode(bytes),
    );
    at += 5 + bytes.length;
  }
  return Promise.all(pictures);
}
