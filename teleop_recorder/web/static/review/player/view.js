// The stretch of time that the plots and the timeline show. Event: `change`.

import { clamp } from "../widgets.js";

const SHORTEST_NS = 0.5e9;

export class View extends EventTarget {
  whole = [0, 1];
  from = 0;
  to = 1;

  get length() {
    return this.to - this.from;
  }

  get zoomed() {
    return this.length < this.whole[1] - this.whole[0] - 1;
  }

  setWhole(from, to) {
    const keep = this.zoomed;
    this.whole = [from, Math.max(to, from + 1)];
    this.#show(this.from, keep ? this.length : Infinity);
  }

  /** How far across `ns` is, from 0 to 1. */
  share(ns) {
    return (ns - this.from) / this.length;
  }

  /** `about` stays where it is. A factor of 0 shows everything. */
  zoom(factor, about) {
    const length = Math.max(this.length / factor, SHORTEST_NS);
    this.#show(factor ? about - clamp(this.share(about), 0, 1) * length : 0, length);
  }

  pan(ns) {
    this.#show(this.from + ns, this.length);
  }

  reveal(ns) {
    if (!this.zoomed || (ns >= this.from && ns <= this.to)) return;
    this.#show(ns - this.length * (ns < this.from ? 0.9 : 0.1), this.length);
  }

  #show(from, length) {
    const [first, last] = this.whole;
    const fitting = Math.min(length, last - first);
    this.from = clamp(from, first, last - fitting);
    this.to = this.from + fitting;
    this.dispatchEvent(new Event("change"));
  }
}
