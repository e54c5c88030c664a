// Two episodes side by side, and which of them is smoother, safer and better.

import { $, fill, h, refill } from "../../common/dom.js";
import { episodeUrl, getJson } from "../api.js";
import { ask, toast } from "../dialogs.js";
import { tray } from "../episode/fields.js";
import { facts } from "../episode/page.js";
import { Session } from "../episode/session.js";
import { bindKeys } from "../keys.js";
import { deck } from "../player/deck.js";
import { transport } from "../player/transport.js";
import { room } from "../room.js";
import { episodeHash, notice, outcomeChip } from "../widgets.js";
import { clock } from "../words.js";

const CRITERIA = { smoother: [..."qwe"], safer: [..."asd"], better: [..."zxc"] };
const ANSWERS = ["A", "Same", "B"];
const WINNERS = ["this", "tie", "other"];

const hashOf = (...ids) => `#/compare/${ids.map(encodeURIComponent).join("/")}`;

export async function comparePage({ root, ids: [a, b], signal }) {
  const suggested = getJson(episodeUrl(a, "/partners"), signal);
  suggested.catch(() => {});
  const left = await Session.open(a, signal);
  if (!b) {
    const judged = new Set(
      left.doc.preferences.filter((p) => p.author === room.reviewer).map((p) => p.other),
    );
    const ids = await suggested;
    if (ids.length) return location.replace(hashOf(a, ids.find((id) => !judged.has(id)) ?? ids[0]));
    const back = h("a", { href: episodeHash(a) }, "Back to the episode");
    return fill(
      root,
      notice("Nothing to compare it with", "The task has no other usable episode. ", back),
    );
  }
  const sessions = [left, await Session.open(b, signal)];
  const onChoose = (name) => decks.forEach(({ stage }) => stage.choose(name));
  const decks = sessions.map((session) => deck(session, signal, { onChoose }));
  shareScales(decks, sessions);

  async function nextPartner() {
    const ids = await suggested;
    const next = ids[(ids.indexOf(b) + 1) % ids.length];
    if (next && next !== b) location.hash = hashOf(a, next);
    else toast("The task has no other usable episode.", "warn");
  }
  async function choosePartner() {
    const check = async ([id]) => (await getJson(episodeUrl(id))).id;
    const id = await ask("Compare with", [{ label: "Episode id", required: true }], {
      action: "Compare",
      check,
    });
    if (id) location.hash = hashOf(a, id);
  }
  const ballot = makeBallot(sessions);
  const controls = transport(decks, [
    h("button.btn", { onclick: nextPartner }, "Another partner", h("kbd", "n")),
    h("button.btn.ghost", { onclick: choosePartner }, "By id", h("kbd", "/")),
  ]);
  fill(
    root,
    h(
      "div.compare",
      decks.map((each, n) => side(ANSWERS[n * 2], sessions[n].doc, each)),
      controls.element,
      ballot.element,
      h("div.trays", sessions.map(tray)),
    ),
  );
  bindKeys(
    {
      Watch: controls.keys,
      Compare: [
        ...Object.entries(CRITERIA).map(([criterion, keys]) => [
          keys,
          `A, neither or B is ${criterion}`,
          (n) => ballot.vote(criterion, n),
        ]),
        [["Backspace", "Ctrl+z"], "Undo your last answer", ballot.undo, ["Backspace"]],
        [["n"], "Another partner", nextPartner],
        [["/"], "A partner by its id", choosePartner],
        [["u"], "Back to episode A", () => (location.hash = episodeHash(a))],
        [["!"], "Go to what is not saved", () => $(".tray button", root)?.focus()],
      ],
    },
    signal,
  );
}

/** On different scales, the rougher motion can look the smoother. */
function shareScales(decks, sessions) {
  // Another rig's numbers may be in other units.
  if (sessions[0].doc.rig === sessions[1].doc.rig) decks[1].timeline.plots.ranges = decks[0].timeline.plots.ranges;
  for (const { timeline, player } of decks) {
    timeline.leastNs = Math.max(...sessions.map(({ doc }) => doc.end_ns ?? 0));
    player.addEventListener("film", () => decks.forEach((each) => each.timeline.plots.build()));
  }
}

function side(letter, doc, { stage, timeline, readout, warning }) {
  const length = doc.trim ? doc.trim[1] - doc.trim[0] : doc.end_ns;
  const title = h(
    "div.title",
    h("a.clip", { href: episodeHash(doc.id) }, doc.instruction),
    h("p.muted.clip", facts(doc)),
  );
  const head = h(
    "header",
    h("span.letter", letter),
    title,
    h("span.number.muted", clock(length, 1)),
    outcomeChip(doc.outcome),
  );
  return h(
    "section.side",
    { dataset: { id: doc.id } },
    head,
    warning,
    stage.element,
    readout,
    timeline.element,
  );
}

/** An answer is kept with one episode of the pair, and is changed there whichever is on the left. */
function makeBallot(sessions) {
  const element = h("div.ballot");
  const otherOf = (n) => sessions[1 - n].doc.id;

  function given(criterion) {
    for (const [n, { doc }] of sessions.entries()) {
      const own = (p) =>
        p.other === otherOf(n) && p.criterion === criterion && p.author === room.reviewer;
      const place = WINNERS.indexOf(doc.preferences.find(own)?.winner);
      if (place >= 0) return { holder: n, answer: n ? 2 - place : place };
    }
    return { holder: 0 };
  }

  function vote(criterion, answer) {
    const { holder } = given(criterion);
    const winner = WINNERS[holder ? 2 - answer : answer];
    sessions[holder].submit({ kind: "preference", other: otherOf(holder), criterion, winner });
  }

  async function undo() {
    await Promise.all(sessions.map((session) => session.settled));
    const lines = sessions.flatMap((session, n) =>
      session.doc.history
        .filter(
          (line) =>
            line.standing && line.author === room.reviewer && line.edit.other === otherOf(n),
        )
        .map((line) => ({ session, ...line })),
    );
    const last = lines.sort((x, y) => x.at_ms - y.at_ms).at(-1);
    last?.session.submit({ kind: "undo", target: last.id });
  }

  const question = ([criterion, keys]) => {
    const button = (text, n) =>
      h(
        "button",
        { onclick: () => vote(criterion, n), "aria-pressed": given(criterion).answer === n },
        text,
        h("kbd", keys[n]),
      );
    return h(
      "div.question",
      h("span.label", criterion),
      h("div.choice", { role: "group", "aria-label": criterion }, ANSWERS.map(button)),
    );
  };
  const update = () =>
    refill(element, Object.keys(CRITERIA).map(given), () => Object.entries(CRITERIA).map(question));
  for (const session of sessions) session.addEventListener("change", update);
  update();
  return { element, vote, undo };
}
