// Where an episode is and how it moves. Events: `film`, `shown` and `pace`.

import { sleep, unlessRequest } from "../api.js";
import { toast } from "../dialogs.js";
import { clamp } from "../widgets.js";
import { Film, loadOpening, loadPictures } from "./film.js";

export const SPEEDS = [0.25, 0.5, 1, 2, 4];
const SHOWN_A_SECOND = 30;
const IN_FLIGHT = 3;
const SLOW_MS = 150;
const LARGE_BYTES = 200e6;

export class Player extends EventTarget {
  film = null;
  /** What is on the screen. */
  shown = 0;
  /** What was last asked for, which edits refer to. */
  position = 0;
  speed = 1;
  #run = null;
  #seeking = false;

  constructor(doc, stage, signal) {
    super();
    Object.assign(this, { doc, stage, signal });
    signal.addEventListener("abort", () => (this.#run = null));
  }

  get playing() {
    return this.#run !== null;
  }

  get time() {
    return this.film.times[this.position];
  }

  /** Call it again after a trim: the rows change, and the moment stays. */
  async load(doc = this.doc) {
    this.doc = doc;
    if (!this.film) this.#preview().catch(unlessRequest);
    const film = await Film.load(doc.id, this.signal);
    if (this.doc.film !== doc.film) return;
    const position = this.film ? film.nearest(this.time) : (film.exported?.[0] ?? 0);
    this.film = film;
    this.shown = this.position = position;
    this.dispatchEvent(new Event("film"));
    this.seek(position);
  }

  seek(position) {
    if (!this.film) return;
    this.position = clamp(position, 0, this.film.length - 1);
    if (this.playing) this.#play();
    else this.#settle();
  }

  step(positions) {
    this.pause();
    this.seek(this.position + positions);
  }

  /** To the first frame at or after `ns`. */
  goTo(ns) {
    this.seek(this.film?.from(ns));
  }

  play() {
    if (!this.film || this.playing) return;
    if (this.atEnd) this.position = this.film.exported?.[0] ?? 0;
    this.#play();
    this.dispatchEvent(new Event("pace"));
  }

  pause() {
    this.#run = null;
    this.dispatchEvent(new Event("pace"));
  }

  setSpeed(speed) {
    this.speed = speed;
    if (this.playing) this.#play();
    this.dispatchEvent(new Event("pace"));
  }

  get atEnd() {
    return this.position === this.#last;
  }

  /** Playing stops where the export does, unless it began beyond that. */
  get #last() {
    const end = this.film.exported?.[1] ?? 0;
    return (this.position < end ? end : this.film.length) - 1;
  }

  async #preview() {
    await sleep(this.doc.bytes > LARGE_BYTES ? 0 : SLOW_MS);
    if (this.film) return;
    const pictures = await loadOpening(this.doc, this.signal);
    if (this.film) release(pictures);
    else this.stage.draw(pictures);
  }

  /** One request at a time, so that a quick scrub asks only for where it has got to. */
  async #settle() {
    if (this.#seeking) return;
    this.#seeking = true;
    try {
      for (let film, position; film !== this.film || position !== this.position;) {
        ({ film, position } = this);
        const pictures = await loadPictures(this.doc, film, position, this.signal);
        if (this.playing) return release(pictures);
        if (film === this.film) this.#show(position, pictures);
        else release(pictures);
      }
    } catch (error) {
      this.#fail(error);
    } finally {
      this.#seeking = false;
    }
  }

  /** Keeps to the clock: what cannot be fetched in time is skipped in every camera alike. */
  async #play() {
    const [run, { film, speed }, last] = [(this.#run = {}), this, this.#last];
    const stride = Math.max(1, Math.round((speed * this.doc.fps) / SHOWN_A_SECOND));
    const [from, waiting] = [film.times[this.position], []];
    let [next, began] = [this.position, null];
    const now = () => (began === null ? from : from + (performance.now() - began) * speed * 1e6);
    const fetchNext = () => {
      const position = Math.min(Math.max(next, began === null ? 0 : film.from(now())), last);
      const pictures = loadPictures(this.doc, film, position, this.signal);
      pictures.catch(() => {});
      waiting.push({ position, pictures });
      next = position === last ? null : position + stride;
    };
    try {
      while (this.#run === run) {
        while (next !== null && waiting.length < IN_FLIGHT) fetchNext();
        const { position, pictures } = waiting[0];
        const decoded = await pictures;
        began ??= performance.now();
        await sleep((film.times[position] - now()) / speed / 1e6);
        if (this.#run !== run) break;
        waiting.shift();
        this.#show((this.position = position), decoded);
        if (position === last) this.pause();
      }
    } catch (error) {
      if (this.#run === run) this.#fail(error);
    }
    for (const { pictures } of waiting) pictures.then(release, () => {});
    if (!this.playing && !this.signal.aborted && this.shown !== this.position) this.#settle();
  }

  #show(position, pictures) {
    this.shown = position;
    this.stage.draw(pictures, this.film, position);
    this.dispatchEvent(new Event("shown"));
  }

  #fail(error) {
    unlessRequest(error);
    this.pause();
    // An edit must never land on a frame that the reviewer has not seen.
    this.position = this.shown;
    if (!this.signal.aborted) toast(`The frames did not load: ${error.message}`, "bad");
  }
}

function release(pictures) {
  for (const picture of pictures) picture.close?.();
}
