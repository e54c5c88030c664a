// The plots and the lanes on one time axis: scrubbing, zooming, and dragging what can be edited.

import { fill, h } from "../../common/dom.js";
import { clamp, onResize } from "../widgets.js";
import { clock } from "../words.js";
import { lanesOf, trimOf } from "./lanes.js";
import { Plots } from "./plots.js";
import { View } from "./view.js";

const TICKS_S = [0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600];
const TICK_PX = 70;
const DRAG_PX = 3;
const percent = (share) => `${share * 100}%`;

export class Timeline {
  view = new View();
  /** It spans at least this, so that two episodes can share a scale. */
  leastNs = 0;
  #lanes = h("div.lanes");
  #ruler = h("div.track.ruler");
  #playhead = h("div.playhead", { hidden: true });
  #shades = [h("div.shade"), h("div.shade")];
  #overlay = h("div.overlay", this.#shades, this.#playhead);
  #window = h("div.window");
  #overview = h("div.overview", this.#window);
  #dragging = false;

  /** `onEdit(edit, seen)` is given the revision that was dragged. Without it nothing can be. */
  constructor(player, signal, onEdit) {
    Object.assign(this, { player, onEdit, doc: player.doc });
    this.plots = new Plots(player, this.view, signal);
    const axis = h("div.row", h("div.gutter"), this.#ruler);
    const rows = h("div.rows", this.plots.element, axis, this.#lanes, this.#overlay);
    this.element = h("div.timeline", rows, this.#overview);
    rows.addEventListener("pointerdown", (event) => this.#scrub(event));
    rows.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    this.#overview.addEventListener("pointerdown", (event) => this.#slide(event));
    this.view.addEventListener("change", () => this.#draw());
    player.addEventListener("film", () => this.show(this.doc));
    player.addEventListener("shown", () => {
      if (!this.#dragging) this.view.reveal(player.film.times[player.shown]);
      this.#placePlayhead();
    });
    onResize(this.#ruler, () => this.#draw(), signal);
  }

  show(doc) {
    this.doc = doc;
    const times = this.player.film?.times ?? [0, doc.end_ns ?? 1];
    const marked = doc.end_ns > 0 && times[0] < doc.end_ns && times.at(-1) >= 0;
    const [from, to] = marked ? [0, doc.end_ns] : [times[0], times.at(-1)];
    this.view.setWhole(from, Math.max(to, from + this.leastNs));
  }

  #draw() {
    const { view, doc } = this;
    const fitting = (s) => ((s * 1e9) / view.length) * this.#ruler.clientWidth >= TICK_PX;
    const step = (TICKS_S.find(fitting) ?? view.length / 4e9) * 1e9;
    const ticks = [];
    for (let ns = Math.ceil(view.from / step) * step; view.share(ns) < 0.97; ns += step) {
      const text = clock(ns - view.whole[0], step < 1e9 ? 1 : 0);
      ticks.push(h("span.number", { style: { left: percent(view.share(ns)) } }, text));
    }
    fill(this.#ruler, ticks);
    // Another reviewer's edit must not take a handle from under the pointer.
    if (!this.#dragging) {
      fill(
        this.#lanes,
        lanesOf(doc).map((lane) => this.#lane(lane)),
      );
      this.#shade(doc.trim);
    }
    const [first, last] = view.whole;
    this.#overview.classList.toggle("zoomed", view.zoomed);
    this.#window.style.left = percent((view.from - first) / (last - first));
    this.#window.style.width = percent(view.length / (last - first));
    this.#placePlayhead();
  }

  #lane({ name, spans, handles }) {
    const { view } = this;
    const span = ({ from, to, text, title, colour, jumps }) => {
      const [left, right] = [from, to ?? view.whole[1]].map((ns) => clamp(view.share(ns), 0, 1));
      const style = { left: percent(left), width: percent(right - left), "--colour": colour };
      const onpointerdown = (event) => {
        event.stopPropagation();
        this.player.pause();
        this.player.goTo(from);
      };
      const attributes = { style, title: title ?? text, onpointerdown: jumps && onpointerdown };
      return (
        from <= view.to &&
        (to ?? Infinity) >= view.from &&
        h("div.span", attributes, h("span", text))
      );
    };
    const handle = (each) => {
      const style = { left: percent(view.share(each.at)) };
      const onpointerdown = (event) => this.#drag(event, each);
      const attributes = { class: each.kind, style, title: each.label, onpointerdown };
      return each.at >= view.from && each.at <= view.to && h("div.handle", attributes);
    };
    const editable = this.onEdit && this.doc.end_ns > 0;
    const track = h("div.track", spans.map(span), editable && handles.map(handle));
    return h("div.row.lane", { class: name }, h("div.gutter.label", name), track);
  }

  #shade(trim) {
    const [start, end] = trim?.map((ns) => clamp(this.view.share(ns), 0, 1)) ?? [0, 1];
    Object.assign(this.#shades[0].style, { left: 0, width: percent(start) });
    Object.assign(this.#shades[1].style, { right: 0, width: percent(1 - end) });
  }

  #placePlayhead() {
    const { film, shown } = this.player;
    const share = film && this.view.share(clamp(film.times[shown], ...this.view.whole));
    this.#playhead.hidden = !film || share < 0 || share > 1;
    this.#playhead.style.left = percent(share);
  }

  #timeAt({ clientX }) {
    const { left, width } = this.#ruler.getBoundingClientRect();
    return this.view.from + clamp((clientX - left) / width, 0, 1) * this.view.length;
  }

  #scrub(event) {
    if (!this.player.film || event.button || !event.target.closest(".track")) return;
    const seek = (at) => this.player.seek(this.player.film.nearest(this.#timeAt(at)));
    seek(event);
    this.#follow(event, seek);
  }

  /** A handle lands on a frame, which the cameras show as it moves. */
  #drag(event, { kind, at, limits, edit }) {
    const [{ player, doc }, element] = [this, event.currentTarget];
    event.stopPropagation();
    if (!player.film || event.button) return;
    player.pause();
    player.goTo(at);
    let moved = null;
    const move = (now) => {
      if (moved === null && Math.abs(now.clientX - event.clientX) < DRAG_PX) return;
      const ns = this.#timeAt(now);
      const inside = ns > limits[0] && ns < limits[1];
      moved = clamp(inside ? player.film.times[player.film.nearest(ns)] : ns, ...limits);
      element.style.left = percent(this.view.share(moved));
      if (kind === "trim") this.#shade(trimOf(doc).map((end) => (end === at ? moved : end)));
      player.goTo(moved);
    };
    this.#dragging = true;
    this.#follow(event, move, async (dropped) => {
      if (dropped && moved !== null && moved !== at) await this.onEdit(edit(moved), doc.revision);
      this.#dragging = false;
      this.#draw();
    });
  }

  #slide(event) {
    const { view } = this;
    const { left, width } = this.#overview.getBoundingClientRect();
    const move = ({ clientX }) => {
      const centre = view.whole[0] + ((clientX - left) / width) * (view.whole[1] - view.whole[0]);
      view.pan(centre - view.length / 2 - view.from);
    };
    move(event);
    this.#follow(event, move);
  }

  #wheel(event) {
    if (!event.target.closest(".track")) return;
    event.preventDefault();
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const amount = (event.deltaX + event.deltaY) * (event.deltaMode ? 30 : 1);
    if (sideways) this.view.pan((amount / this.#ruler.clientWidth) * this.view.length);
    else this.view.zoom(Math.exp(-amount / 300), this.#timeAt(event));
  }

  #follow({ pointerId }, move, end = () => {}) {
    const done = new AbortController();
    const on = (name, work) => this.element.addEventListener(name, work, { signal: done.signal });
    const stop = (dropped) => () => (done.abort(), end(dropped));
    this.element.setPointerCapture(pointerId);
    on("pointermove", move);
    on("pointerup", stop(true));
    on("pointercancel", stop(false));
  }
}
