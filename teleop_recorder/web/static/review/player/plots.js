// Measured values as lines and commands as dashes, with their values at the frame shown.

import { fill, h, setText } from "../../common/dom.js";
import { recall, remember } from "../room.js";
import { onResize, seriesColour } from "../widgets.js";

export class Plots {
  element = h("div.plots");
  /** By title. Two episodes side by side share one, so that their scales agree. */
  ranges = new Map();
  #strips = [];

  constructor(player, view, signal) {
    Object.assign(this, { player, view });
    player.addEventListener("film", () => this.build());
    player.addEventListener("shown", () => this.#readOut());
    view.addEventListener("change", () => this.#draw());
    onResize(this.element, () => this.#draw(), signal);
  }

  isShown(plot) {
    return recall("plots")?.[plot.title] ?? plot.shown;
  }

  toggle(plot) {
    remember("plots", { ...recall("plots"), [plot.title]: !this.isShown(plot) });
    this.build();
  }

  build() {
    const plots = this.player.film?.plots.filter((plot) => this.isShown(plot)) ?? [];
    this.#strips = plots.map((plot) => {
      const names = [...new Set([...plot.measured.keys(), ...plot.commanded.keys()])];
      const values = names.map(() => h("span.number"));
      const key = (name, n) =>
        h(
          "li",
          { style: { "--colour": seriesColour(n) }, title: name },
          h("span.clip", name),
          values[n],
        );
      const [canvas, high, low] = [h("canvas"), h("span.high"), h("span.low")];
      const element = h(
        "div.row.plot",
        { dataset: { plot: plot.title } },
        h(
          "div.gutter",
          h(
            "span.label.clip",
            { title: plot.commanded.size ? "Commands are dashed" : plot.title },
            plot.title,
          ),
          h("ul", names.map(key)),
        ),
        h("div.track", canvas, high, low),
      );
      this.ranges.set(plot.title, rangeOf(plot, this.ranges.get(plot.title)));
      return { plot, names, values, canvas, high, low, element };
    });
    fill(
      this.element,
      this.#strips.map((strip) => strip.element),
    );
    this.#draw();
    this.#readOut();
  }

  #readOut() {
    const { film, shown } = this.player;
    for (const { plot, names, values } of this.#strips) {
      names.forEach((name, n) => {
        const line = plot.measured.get(name) ?? plot.commanded.get(name);
        setText(values[n], figure(line[Math.floor(shown / film.stride)]));
      });
    }
  }

  #draw() {
    const colours = getComputedStyle(this.element);
    for (const { plot, names, canvas, high, low } of this.#strips) {
      const range = this.ranges.get(plot.title);
      canvas.width = canvas.clientWidth * devicePixelRatio;
      canvas.height = canvas.clientHeight * devicePixelRatio;
      setText(low, figure(range[0]));
      setText(high, figure(range[1]));
      const context = canvas.getContext("2d");
      for (const [lines, dashed] of [
        [plot.commanded, true],
        [plot.measured, false],
      ]) {
        context.setLineDash(dashed ? [3 * devicePixelRatio, 3 * devicePixelRatio] : []);
        context.lineWidth = (dashed ? 1 : 1.4) * devicePixelRatio;
        context.lineJoin = "round";
        for (const [name, line] of lines) {
          context.strokeStyle = colours.getPropertyValue(
            `--series-${(names.indexOf(name) % 8) + 1}`,
          );
          this.#trace(context, line, range);
        }
      }
    }
  }

  /** Where many values share a column of pixels, its extremes are kept, so that a spike shows. */
  #trace(context, line, [least, most]) {
    const [{ film }, { view }, { width, height }] = [this.player, this, context.canvas];
    const margin = 4 * devicePixelRatio;
    const y = (value) => margin + ((most - value) / (most - least || 1)) * (height - 2 * margin);
    const first = Math.max(Math.floor(film.from(view.from) / film.stride) - 1, 0);
    const end = Math.min(Math.ceil(film.from(view.to) / film.stride) + 1, line.length);
    const group = Math.ceil((end - first) / Math.max(width, 1));
    context.beginPath();
    for (let at = first, joined = false; at < end; at += group) {
      const [low, high] = extremes(line.subarray(at, at + group));
      const x = view.share(film.times[at * film.stride]) * width;
      if (low <= high) {
        context[joined ? "lineTo" : "moveTo"](x, y(low));
        if (high > low) context.lineTo(x, y(high));
      }
      joined = low <= high;
    }
    context.stroke();
  }
}

function extremes(values, [low, high] = [Infinity, -Infinity]) {
  for (const value of values) {
    if (value < low && value > -Infinity) low = value;
    if (value > high && value < Infinity) high = value;
  }
  return [low, high];
}

const rangeOf = (plot, known) =>
  [...plot.measured.values(), ...plot.commanded.values()].reduce((r, v) => extremes(v, r), known);

function figure(value) {
  if (!Number.isFinite(value)) return "–";
  if (Math.abs(value) >= 1e5) return value.toExponential(0);
  return value.toFixed(Math.abs(value) >= 100 ? 0 : 2).replace(/^-(0\.00)$/, "$1");
}
