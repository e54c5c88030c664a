// What a reviewer can do at the playhead. The keys and the buttons both come here.

import { h } from "../../common/dom.js";
import { spaced } from "../../common/words.js";
import { ask, pick, toast } from "../dialogs.js";
import { failureEdit, trimEdit, trimOf } from "../player/lanes.js";
import { clamp, episodeHash } from "../widgets.js";
import { clock, describe } from "../words.js";

const OUTCOMES = {
  success: "done, with no failure",
  recovered: "done after a failure",
  failure: "not done",
  interrupted: "stopped by something else",
  discarded: "never exported",
};
const NO_FAILURE = "This episode has no failure.";
const OTHER_WORDS = { name: "Something else…" };

export const segmentAt = (doc, ns) =>
  doc.segments.findLast((each) => each.start_ns <= ns) ?? doc.segments[0];

const closest = (things, distance) => things.toSorted((a, b) => distance(a) - distance(b))[0];
const failureNear = (doc, ns) =>
  closest(doc.failures.toReversed(), (each) =>
    Math.max(each.at_ns - ns, ns - (each.recovered_ns ?? Infinity), 0),
  );
const refuse = (why) => toast(why, "warn");

/** `advance` goes on to the next episode. */
export function actionsFor(session, player, advance) {
  /** The moment is taken at the press, and the labels once earlier edits have been stored. */
  const here = (act) => async (chosen) => {
    if (!player.film || !(session.doc.end_ns > 0))
      return refuse("There is no frame to do that at.");
    player.pause();
    const [at, seen] = [clamp(player.time, 0, session.doc.end_ns), session.doc.revision];
    const first = player.position === 0;
    const submit = (edit) => session.submit(edit, seen);
    return act({
      at,
      first,
      chosen,
      submit,
      latest: () => session.settled.then(() => session.doc),
    });
  };
  const withFailure = (act) =>
    here(async (context) => {
      const { at, chosen, latest } = context;
      const failure = chosen ?? failureNear(await latest(), at);
      return failure ? act(failure, context) : refuse(NO_FAILURE);
    });

  /** One of the task's steps, or other words. */
  async function chooseLanguage(title, first, current, note) {
    const { steps } = session.doc;
    const options = [...steps.map((each) => ({ ...each, detail: each.instruction })), OTHER_WORDS];
    const chosen = steps.length > 1 ? await pick(title, options, { first, note }) : OTHER_WORDS;
    if (chosen !== OTHER_WORDS)
      return chosen && { name: chosen.name, instruction: chosen.instruction };
    const texts = await ask(title, [
      { label: "Name", value: current?.name, required: true },
      { label: "Instruction", value: current?.instruction, required: true },
    ]);
    return texts && { name: texts[0], instruction: texts[1] };
  }

  const stepOf = (segment) => session.doc.steps.findIndex((each) => each.name === segment.name);

  async function chooseCause(title, current) {
    const { causes } = session.doc;
    const options = causes.map((cause) => ({ name: spaced(cause), cause }));
    return (await pick(title, options, { first: Math.max(causes.indexOf(current), 0) }))?.cause;
  }

  const rename = here(async ({ at, chosen, submit }) => {
    const segment = chosen ?? segmentAt(session.doc, at);
    const words = await chooseLanguage("Name this segment", Math.max(stepOf(segment), 0), segment);
    if (words) submit({ kind: "language", segment: segment.key, ...words });
  });

  const split = here(async ({ at, first, submit }) => {
    if (first) return rename();
    const { steps, segments } = session.doc;
    const before = segmentAt(session.doc, at);
    const unnamed = segments.length === 1 && steps.length > 1 && stepOf(before) < 0;
    const note = unnamed && `With ${steps[1].name}, what comes before is named ${steps[0].name}.`;
    const next = unnamed ? 1 : Math.min(stepOf(before) + 1, steps.length);
    const words = await chooseLanguage(`New segment at ${clock(at)}`, next, null, note);
    if (!words) return;
    const stored = await submit({ kind: "split", at_ns: at, ...words });
    if (stored && unnamed && words.name === steps[1].name) {
      submit({ kind: "language", segment: before.key, ...steps[0] });
    }
  });

  async function setOutcome(note) {
    const { outcome, revision } = session.doc;
    const options = Object.entries(OUTCOMES).map(([name, detail]) => ({ name, detail }));
    const first = Math.max(Object.keys(OUTCOMES).indexOf(outcome), 0);
    const chosen = await pick("Outcome", options, { first, note });
    return chosen && session.submit({ kind: "outcome", outcome: chosen.name }, revision);
  }

  async function decide(decision, text, seen) {
    if (!(await session.submit({ kind: "decision", decision, text }, seen))) return;
    if (session.stranded.length) return refuse("Decided, but something else here is not saved.");
    const still =
      decision === "accept" && session.report.gate === "fail" ? " The gate still fails it." : "";
    const word = { accept: "Accepted", reject: "Rejected", override: "Overridden" }[decision];
    toast(
      [`${word}.${still} `, h("a", { href: episodeHash(session.doc.id) }, "Look again")],
      still ? "warn" : "good",
    );
    advance();
  }

  async function explain(decision, title, field, options) {
    const { revision } = session.doc;
    const texts = await ask(title, [field], options);
    if (texts) decide(decision, texts[0], revision);
  }

  async function undo(line) {
    const seen = session.doc.revision;
    await session.settled;
    const { doc, reviewer } = session;
    const target =
      line ?? doc.history.findLast((each) => each.standing && each.author === reviewer);
    if (!target) return refuse("You have nothing to undo here.");
    if (await session.submit({ kind: "undo", target: target.id }, seen)) {
      toast(`Undone: ${target.author} ${describe(target.edit, doc)}`);
    }
  }

  return {
    split,
    rename,
    undo,
    setOutcome: () => setOutcome(),
    boundary: here(async ({ at, submit, latest }) => {
      const segment = closest((await latest()).segments.slice(1), (each) =>
        Math.abs(each.start_ns - at),
      );
      if (!segment) return refuse("There is only one segment. Split it first.");
      submit({ kind: "boundary", segment: segment.key, at_ns: at });
    }),
    merge: here(async ({ at, chosen, submit, latest }) =>
      submit({ kind: "merge", segment: (chosen ?? segmentAt(await latest(), at)).key }),
    ),
    trimStart: here(async ({ at, first, submit, latest }) => {
      const doc = await latest();
      submit(trimEdit(doc, first ? 0 : at, trimOf(doc)[1]));
    }),
    trimEnd: here(async ({ at, submit, latest }) => {
      const doc = await latest();
      const last = at >= player.film.times.at(-1);
      // The frame on the screen is the last that is kept.
      submit(trimEdit(doc, trimOf(doc)[0], last ? Infinity : at + 0.5e9 / doc.fps));
    }),
    untrim: () => session.doc.trim && session.submit({ kind: "trim" }),
    addFailure: here(async ({ at, submit }) => {
      const cause = await chooseCause(`Failure at ${clock(at)}`);
      if (cause) submit({ kind: "failure", at_ns: at, cause });
    }),
    recover: here(async ({ at, chosen, submit, latest }) => {
      const failure = chosen ?? (await latest()).failures.findLast((each) => each.at_ns <= at);
      if (!failure) return refuse("There is no failure before this frame.");
      submit(failureEdit(failure, { recovered_ns: at }));
    }),
    moveFailure: withFailure((failure, { at, submit }) =>
      submit(failureEdit(failure, { at_ns: at })),
    ),
    removeFailure: withFailure(({ key }, { submit }) =>
      submit({ kind: "remove_failure", failure: key }),
    ),
    setCause: here(async ({ at, chosen, submit, latest }) => {
      // The picker opens at once where it can, so that the next key is its answer.
      const failure = chosen ?? failureNear(session.doc, at) ?? failureNear(await latest(), at);
      if (!failure) return refuse(NO_FAILURE);
      const cause = await chooseCause(
        `Cause of the failure at ${clock(failure.at_ns)}`,
        failure.cause,
      );
      if (cause) submit({ kind: "cause", failure: failure.key, cause });
    }),
    async golden() {
      const seen = session.doc.revision;
      await session.settled;
      session.submit({ kind: "golden", golden: !session.doc.golden }, seen);
    },
    async accept() {
      const { outcome, revision } = session.doc;
      const note =
        "The operator withdrew this episode's outcome. It needs one before it is accepted.";
      if (outcome !== "held" || (await setOutcome(note))) decide("accept", "", revision);
    },
    reject: () =>
      explain("reject", "Reject this episode", { label: "Why (optional)" }, { action: "Reject" }),
    override: () =>
      explain(
        "override",
        "Override the gate",
        { label: "Why the data is good", required: true },
        {
          action: "Override",
          note: "It will be exported although the gate fails it.",
        },
      ),
  };
}
