// The labels beside the cameras: findings, segments, failures, reasoning and history.

import { $, h, refill, setText } from "../../common/dom.js";
import { spaced } from "../../common/words.js";
import { segmentColour } from "../player/lanes.js";
import { syncChildren } from "../widgets.js";
import { clock, describe, moment } from "../words.js";
import { segmentAt } from "./actions.js";
import { textField, tray } from "./fields.js";

const HISTORY_SHOWN = 200;

const small = (text, key, onclick) =>
  h("button.btn.ghost.small", { onclick: () => onclick() }, text, key && h("kbd", key));

const section = (name, tools, ...content) =>
  h("section", { class: name.toLowerCase() }, h("header", h("h2.label", name), tools), content);

export function panel(session, player, actions) {
  const jump = (ns) => () => (player.pause(), player.goTo(ns));
  const time = (ns) => h("button.time.number", { onclick: jump(ns) }, clock(ns));
  const field = (edit, property, label, placeholder = label) =>
    textField(session, edit, property, { "aria-label": label, placeholder, class: edit.kind });

  function segmentCard({ key }) {
    const head = h("div.head");
    const fields = [
      field({ kind: "language", segment: key }, "instruction", "Instruction"),
      field({ kind: "rationale", segment: key }, "text", "Rationale", "Why this way?"),
      field({ kind: "grasp", segment: key }, "text", "Grasp in this segment", "Grasp type"),
    ];
    const card = h("li.segment", head, fields[0], h("div.pair", fields.slice(1)));
    card.update = (segment, place) => {
      const { doc } = session;
      card.style.setProperty("--colour", segmentColour(doc, segment));
      refill(head, [segment.name, segment.start_ns, place > 0], () => [
        h(
          "button.name.clip",
          { onclick: () => actions.rename(segment), title: "Rename" },
          segment.name,
        ),
        time(segment.start_ns),
        place > 0 && small("Merge up", null, () => actions.merge(segment)),
      ]);
      [segment.instruction, doc.rationales[key], doc.grasps[key]].forEach((t, n) =>
        fields[n].update(t),
      );
    };
    return card;
  }

  const failure = (each) =>
    h(
      "li.head",
      h(
        "button.name.clip.bad.signed",
        { onclick: () => actions.setCause(each), title: "Change the cause" },
        spaced(each.cause ?? "no cause"),
      ),
      time(each.at_ns),
      each.recovered_ns === null
        ? small("Recovered here", null, () => actions.recover(each))
        : [h("span.muted", "to"), time(each.recovered_ns)],
      small("Remove", null, () => actions.removeFailure(each)),
    );

  const finding = ({ severity, check, stream, message, advice, start_ns }) =>
    h(
      "li",
      h(
        start_ns === null ? "div.finding" : "button.finding",
        { class: severity, onclick: start_ns !== null && jump(start_ns) },
        h("strong.signed.clip", check, stream && h("span.muted", ` ${stream}`)),
        h("span.time.number", start_ns !== null && clock(start_ns)),
        h("span.message", message),
        advice && h("span.advice.muted", advice),
      ),
    );

  const interjection = ({ at_ns, text }) => h("li", time(at_ns), " ", text);

  const line = (each) =>
    h(
      "li",
      { class: each.edit && each.edit.kind !== "undo" && !each.standing && "undone" },
      h(
        "p",
        h("strong", each.author),
        " ",
        each.edit ? describe(each.edit, session.doc) : `pressed ${each.mark}`,
      ),
      h(
        "span.muted",
        moment(each.at_ms),
        session.doc.lapsed[each.id] && ` · no longer applies: ${session.doc.lapsed[each.id]}`,
      ),
      each.standing && small("Undo", null, () => actions.undo(each)),
    );

  const [findings, segments, failures, history] = [h("ul"), h("ol"), h("ul"), h("ol")];
  const [gate, trim] = [h("p.muted"), h("p.head")];
  const said = session.doc.interjections;
  const override = small("Override", "Shift A", actions.override);
  const reasoning = [
    field({ kind: "reason" }, "text", "Reason", "Why did it work, or fail?"),
    field({ kind: "counterfactual" }, "text", "Counterfactual", "What would change that?"),
    field({ kind: "grasp" }, "text", "Grasp", "For the whole episode"),
  ];
  const element = h(
    "aside.panel",
    tray(session),
    section("Findings", override, gate, findings),
    section(
      "Segments",
      [small("Split", "s", actions.split), small("Boundary", "b", actions.boundary)],
      segments,
    ),
    section("Failures", small("Add", "f", actions.addFailure), failures),
    said.length > 0 && section("Interjections", null, h("ul", said.map(interjection))),
    section(
      "Trim",
      [small("Start", "[", actions.trimStart), small("End", "]", actions.trimEnd)],
      trim,
    ),
    section(
      "Reasoning",
      null,
      ["Why", "What if", "Grasp"].map((name, n) => h("label", h("span.muted", name), reasoning[n])),
    ),
    section("History", small("Undo", "z", actions.undo), history),
  );

  function update() {
    const { doc, report, checking } = session;
    const found = doc.findings.length ? "" : "The gate found nothing.";
    setText(
      gate,
      checking ? "Checking…" : report.problem ? `Not checked: ${report.problem}` : found,
    );
    findings.classList.toggle("lapsed", checking);
    override.hidden = !doc.findings.some((each) => each.severity === "fail");
    refill(findings, doc.findings, () => doc.findings.map(finding));
    syncChildren(segments, doc.segments, segmentCard);
    refill(failures, doc.failures, () => doc.failures.map(failure));
    refill(
      trim,
      doc.trim,
      () =>
        doc.trim && [
          time(doc.trim[0]),
          h("span.muted", "to"),
          time(doc.trim[1]),
          small("Remove", "\\", actions.untrim),
        ],
    );
    [doc.reason, doc.counterfactual, doc.grasps[""]].forEach((text, n) =>
      reasoning[n].update(text),
    );
    refill(history, doc.revision, () => doc.history.slice(-HISTORY_SHOWN).reverse().map(line));
    markCurrent();
  }

  function markCurrent() {
    const current = segmentAt(session.doc, player.film?.times[player.shown] ?? 0);
    for (const card of segments.children)
      card.classList.toggle("current", card.dataset.key === current?.key);
    const here = ({ start_ns }) => start_ns !== null && player.film?.from(start_ns) === player.shown;
    session.doc.findings.forEach((each, n) => findings.children[n].classList.toggle("current", here(each)));
  }

  function revealFinding() {
    // Not scrollIntoView, which on a narrow screen would take the cameras out of sight.
    const current = $(".current", findings);
    if (current && !player.playing) findings.scrollTop = current.offsetTop;
  }

  session.addEventListener("change", update);
  player.addEventListener("shown", () => (markCurrent(), revealFinding()));
  update();

  /** The segment is the playhead's, whose frame may still be on its way. */
  function focusInSegment(kind) {
    const current = segmentAt(session.doc, player.film ? player.time : 0);
    focusOn(
      [...segments.children].find((card) => card.dataset.key === current?.key),
      `.${kind}`,
    );
  }
  function focusOn(within, selector) {
    const target = within && $(selector, within);
    player.pause();
    target?.focus();
    target?.setSelectionRange?.(target.value.length, target.value.length);
  }
  return { element, focusInSegment, focus: (selector) => focusOn(element, selector) };
}
