// One episode, to watch, correct and judge.

import { $, fill, h, refill, setText } from "../../common/dom.js";
import { bindKeys } from "../keys.js";
import { deck } from "../player/deck.js";
import { toNext, transport } from "../player/transport.js";
import {
  decisionChip,
  icon,
  iconButton,
  notice,
  openByChip,
  outcomeChip,
  verdictChip,
} from "../widgets.js";
import { count, moment } from "../words.js";
import { actionsFor } from "./actions.js";
import { textField } from "./fields.js";
import { panel } from "./panel.js";
import { Session } from "./session.js";
import { trail } from "./trail.js";

export async function episodePage({ root, ids: [id], params, signal }) {
  const place = h(
    "button.btn.ghost.number.place",
    { onclick: () => way.backToList(), title: "Back to the list" },
    "List",
  );
  const way = trail(
    id,
    params,
    signal,
    ({ number, total }) => number && setText(place, `${count(number)} of ${count(total)}`),
  );
  const steps = h(
    "nav.steps",
    iconButton("left", "Previous episode", () => way.step(false)),
    place,
    iconButton("right", "Next episode", () => way.step(true)),
  );
  bindKeys(
    {
      Episodes: [
        [["p", "n"], "Previous or next episode", way.step],
        [["u"], "Up to the list", way.backToList],
      ],
    },
    signal,
  );

  let session;
  try {
    session = await Session.open(id, signal);
  } catch (error) {
    if (!error.status) throw error;
    return fill(root, h("header.heading", steps), notice(`${id} cannot be opened`, error.message));
  }
  const own = deck(session, signal, { onEdit: (edit, seen) => session.submit(edit, seen) });
  const { player, stage, timeline } = own;
  const actions = actionsFor(session, player, way.advance);
  const side = panel(session, player, actions);
  const controls = transport([own], own.readout);
  const compare = () => (location.hash = `#/compare/${encodeURIComponent(id)}`);
  const head = heading(session, steps, actions, compare);
  fill(
    root,
    h(
      "div.episode",
      { dataset: { id } },
      head,
      h("div.viewer", own.warning, stage.element, controls.element, timeline.element),
      side.element,
    ),
  );
  own.loaded.then(way.readAhead);

  const toFinding = (forwards) => {
    player.pause();
    if (player.film)
      toNext(
        player,
        session.doc.findings.map((each) => each.start_ns),
        forwards,
      );
  };
  const plain = (action) => () => action();
  bindKeys(
    {
      Watch: [...controls.keys, [["k", "j"], "Previous or next finding", toFinding]],
      Segments: [
        [["s"], "Split here", plain(actions.split)],
        [["b"], "Move the nearest boundary here", plain(actions.boundary)],
        [["m"], "Merge into the one before", plain(actions.merge)],
        [["Shift+S"], "Rename this segment", plain(actions.rename)],
        [["["], "Trim off what is before", plain(actions.trimStart)],
        [["]"], "Trim off what is after", plain(actions.trimEnd)],
        [["\\"], "Remove the trim", actions.untrim],
      ],
      Failures: [
        [["f"], "Add a failure here", plain(actions.addFailure)],
        [["r"], "Recovered here", plain(actions.recover)],
        [["Shift+F"], "Move the nearest failure here", plain(actions.moveFailure)],
        [["c"], "Change its cause", plain(actions.setCause)],
        [["Delete", "Backspace"], "Remove it", plain(actions.removeFailure), ["Delete"]],
      ],
      "Write (Enter saves)": [
        [["l"], "This segment's instruction", () => side.focusInSegment("language")],
        [["w"], "Its rationale", () => side.focusInSegment("rationale")],
        [["h"], "Its grasp type", () => side.focusInSegment("grasp")],
        [["Shift+L"], "The episode's instruction", () => $("textarea", head).focus()],
        [["y"], "Why it worked or failed", () => side.focus(".reason")],
        [["i"], "What would have changed that", () => side.focus(".counterfactual")],
        [["Shift+H"], "The episode's grasp type", () => side.focus(".reasoning .grasp")],
      ],
      Judge: [
        [["a"], "Accept, and go on", actions.accept],
        [["x"], "Reject, and go on", actions.reject],
        [["Shift+A"], "Override the gate, and go on", actions.override],
        [["o"], "Change the outcome", actions.setOutcome],
        [["*"], "Golden, or not", actions.golden],
        [["v"], "Compare with another", compare],
        [["z", "Ctrl+z"], "Undo your last edit", plain(actions.undo), ["z"]],
        [["t"], "Go to the history", () => side.focus(".history button")],
        [["!"], "Go to what is not saved", () => side.focus(".tray button")],
      ],
    },
    signal,
  );
}

/** Who, when and under what conditions. */
export const facts = (doc) =>
  [
    doc.task,
    ...Object.values(doc.conditions),
    doc.operator,
    doc.rig,
    moment(doc.began_ms),
    doc.staged && "staged",
    doc.end_reason,
  ]
    .filter(Boolean)
    .join(" · ");

function heading(session, steps, actions, compare) {
  const title = textField(session, { kind: "language" }, "instruction", {
    "aria-label": "The episode's instruction",
  });
  const chips = h("div.chips");
  const golden = h(
    "button.btn.square.golden",
    { onclick: actions.golden, title: "Golden", "aria-label": "Golden" },
    icon("star"),
  );
  const button = (kind, text, key, onclick) =>
    h("button.btn", { class: kind, onclick }, text, h("kbd", key));

  function update() {
    const { doc, report, checking } = session;
    title.update(doc.instruction);
    golden.ariaPressed = doc.golden;
    const verdict = checking ? "checking" : report.verdict;
    refill(chips, [doc.outcome, verdict, doc.decision, doc.decided_by, report.open_by], () => [
      openByChip(report.open_by),
      h(
        "button.outcome",
        { onclick: actions.setOutcome, title: "Change the outcome" },
        outcomeChip(doc.outcome),
      ),
      verdictChip(verdict),
      decisionChip(doc.decision, doc.decided_by),
    ]);
  }
  session.addEventListener("change", update);
  update();
  return h(
    "header.heading",
    steps,
    h(
      "div.title",
      title,
      h("p.muted.clip", { title: session.doc.id }, facts(session.doc), " · ", session.doc.id),
    ),
    chips,
    h(
      "div.buttons",
      golden,
      button("compare", "Compare", "v", compare),
      button("danger", "Reject", "x", actions.reject),
      button("primary", "Accept", "a", actions.accept),
    ),
  );
}
