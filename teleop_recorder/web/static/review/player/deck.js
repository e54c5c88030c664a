// One episode's cameras, plots and timeline, kept in step with its labels.

import { fill, h, setText } from "../../common/dom.js";
import { unlessRequest } from "../api.js";
import { segmentAt } from "../episode/actions.js";
import { clock, count } from "../words.js";
import { Player } from "./player.js";
import { Stage } from "./stage.js";
import { Timeline } from "./timeline.js";

export function deck(session, signal, { onEdit, onChoose } = {}) {
  const stage = new Stage(session.doc, signal, onChoose);
  const player = new Player(session.doc, stage, signal);
  const timeline = new Timeline(player, signal, onEdit);
  const [time, row, words] = [h("strong.number.now"), h("span.number.place"), h("span.clip.words")];
  const readout = h("div.readout", time, row, words);
  const warning = h("p.warning.bad", { hidden: true });

  async function load() {
    const size = session.doc.bytes / 1e9;
    if (!player.film && size > 0.5)
      stage.say(`First frames. Reading the other ${size.toFixed(1)} GB…`);
    try {
      await player.load(session.doc);
      stage.say("");
    } catch (error) {
      unlessRequest(error);
      stage.say([
        `The episode did not load: ${error.message} `,
        h("button.btn.small", { onclick: load }, "Try again"),
      ]);
    }
  }

  function showPlace() {
    const { film, shown } = player;
    if (!film) return;
    const exported = film.row(shown);
    const { doc } = session;
    const outside = doc.trim && (film.times[shown] < doc.trim[0] || shown >= film.exported?.[1]);
    const [first, end] = film.exported ?? [];
    setText(time, clock(film.times[shown] - timeline.view.whole[0]));
    setText(
      row,
      exported !== null
        ? `row ${count(exported)} of ${count(end - first)}`
        : outside && film.exported
          ? "trimmed off"
          : "not exported",
    );
    setText(words, segmentAt(doc, film.times[shown])?.instruction);
    stage.element.classList.toggle("outside", Boolean(film.exported) && exported === null);
  }

  player.addEventListener("shown", showPlace);
  player.addEventListener("film", () => {
    const { problem, problem_ns, notes } = player.film;
    const go =
      problem_ns !== null &&
      h("button.btn.small", { onclick: () => player.goTo(problem_ns) }, "Go there");
    warning.hidden = !problem;
    fill(warning, h("strong.toned.signed", "It cannot be exported"), h("span", problem), go);
    row.title = notes.join("\n");
  });
  session.addEventListener("change", () => {
    const stale = player.doc.film !== session.doc.film;
    player.doc = session.doc;
    timeline.show(session.doc);
    showPlace();
    if (stale) load();
  });
  timeline.show(session.doc);
  return { stage, player, timeline, readout, warning, loaded: load() };
}
