// The cameras' tiles, as large as they fit.

import { fill, h, setText } from "../../common/dom.js";
import { onResize } from "../widgets.js";

const GAP = 6;

export class Stage {
  /** The name of the camera that has the stage to itself. */
  alone = null;

  constructor(doc, signal, onChoose = (name) => this.choose(name)) {
    this.periodMs = 1000 / doc.fps;
    this.tiles = doc.screens.map(({ name }, place) => {
      const canvas = h("canvas", { width: 4, height: 3, role: "img", "aria-label": name });
      const [note, missing] = [h("span.note"), h("p.missing")];
      const caption = h("figcaption", h("span.name", place < 9 && h("b", place + 1), name), note);
      const attributes = { dataset: { camera: name }, onclick: () => onChoose(name) };
      const element = h("figure.tile", attributes, canvas, missing, caption);
      return { name, canvas, note, missing, element };
    });
    this.status = h("p.status.chip", { hidden: true });
    const empty = !this.tiles.length && h("p.muted", "This rig has no cameras.");
    this.grid = h(
      "div.tiles",
      this.tiles.map((tile) => tile.element),
      empty,
    );
    this.element = h("div.stage", { class: empty && "empty" }, this.grid, this.status);
    onResize(this.element, () => this.#arrange(), signal);
  }

  /** The same name again brings the others back. */
  choose(name) {
    const known = this.tiles.some((tile) => tile.name === name);
    this.alone = known && name !== this.alone ? name : null;
    this.#arrange();
  }

  say(text) {
    fill(this.status, text);
    this.status.hidden = !text;
  }

  /** With no film, these are the opening frames. It closes the pictures. */
  draw(pictures, film, position) {
    let resized = false;
    this.tiles.forEach(({ name, canvas, note, missing }, place) => {
      const picture = pictures[place];
      const absent = typeof picture === "string";
      setText(missing, absent ? picture : "");
      setText(note, film && !absent ? this.#note(film.cameras.get(name), position) : "");
      note.classList.toggle("scale", note.textContent.endsWith(" m"));
      if (absent) return canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
      if (canvas.width !== picture.width || canvas.height !== picture.height) {
        [canvas.width, canvas.height, resized] = [picture.width, picture.height, true];
      }
      canvas.getContext("2d").drawImage(picture, 0, 0);
      picture.close();
    });
    this.element.dataset.position = film ? position : "opening";
    if (resized) this.#arrange();
  }

  #note({ depths, offsets_ms }, position) {
    const offset = Math.round(offsets_ms[position]);
    // The export holds a frame over a short gap, and so does this.
    if (Math.abs(offset) > this.periodMs)
      return `${Math.abs(offset)} ms ${offset < 0 ? "old" : "early"}`;
    return depths ? `${depths[0].toFixed(2)}–${depths[1].toFixed(2)} m` : "";
  }

  #arrange() {
    for (const tile of this.tiles)
      tile.element.hidden = Boolean(this.alone) && tile.name !== this.alone;
    const shown = this.tiles.filter((tile) => !tile.element.hidden);
    if (!shown.length) return;
    const shape = shown[0].canvas.width / shown[0].canvas.height;
    const { clientWidth, clientHeight } = this.element;
    const best = (cells, least) => {
      const layouts = Array.from({ length: cells }, (_, n) => {
        const [columns, rows] = [n + least, Math.max(Math.ceil(cells / (n + least)), least)];
        const across = (clientWidth - GAP * (columns - 1)) / columns;
        const down = (clientHeight - GAP * (rows - 1)) / rows;
        return { columns, width: Math.floor(Math.min(across, down * shape)) };
      });
      return layouts.reduce((a, b) => (b.width > a.width ? b : a));
    };
    // The first camera takes four cells where that costs the others next to nothing.
    const [even, led] = [best(shown.length, 1), best(shown.length + 3, 2)];
    const leads = shown.length > 2 && led.width >= even.width * 0.85;
    const { columns, width } = leads ? led : even;
    this.grid.classList.toggle("led", leads);
    this.grid.style.width = `${columns * (width + GAP) - GAP}px`;
    this.grid.style.setProperty("--width", `${width}px`);
    this.grid.style.setProperty("--height", `${Math.floor(width / shape)}px`);
  }
}
