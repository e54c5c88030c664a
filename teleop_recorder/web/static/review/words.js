// Numbers and annotations as words.

import { spaced } from "../common/words.js";

export const count = (number) => Math.round(number).toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Like 1:02.35. */
export function clock(ns, digits = 2) {
  const units = Math.round(Math.max(ns, 0) / 10 ** (9 - digits));
  const minute = 60 * 10 ** digits;
  const seconds = ((units % minute) / 10 ** digits).toFixed(digits);
  return `${Math.floor(units / minute)}:${seconds.padStart(digits ? digits + 3 : 2, "0")}`;
}

const format = (more) => new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", ...more });
const THIS_YEAR = format({ hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const OTHER_YEAR = format({ year: "numeric" });
export const moment = (ms) =>
  (new Date(ms).getFullYear() === new Date().getFullYear() ? THIS_YEAR : OTHER_YEAR).format(ms);

/** What an edit did, to follow its author's id. */
export function describe(edit, doc) {
  const name = doc.segments.find((each) => each.key === edit.segment)?.name ?? "a segment";
  const of = edit.segment ? name : "the episode";
  const wrote = (what) => (edit.text ? `wrote ${what}: “${edit.text}”` : `cleared ${what}`);
  const ends = () => [edit.start_ns ?? 0, edit.end_ns ?? doc.end_ns].map((ns) => clock(ns));
  const words = {
    boundary: () => `moved the start of ${name} to ${clock(edit.at_ns)}`,
    split: () => `began ${edit.name} at ${clock(edit.at_ns)}: “${edit.instruction}”`,
    merge: () => `merged ${name} into the one before`,
    language: () => `set the instruction of ${edit.name ?? of} to “${edit.instruction}”`,
    outcome: () => `set the outcome to ${edit.outcome}`,
    failure: () =>
      `${edit.failure ? "set" : "added"} a failure at ${clock(edit.at_ns)}` +
      (edit.cause ? ` (${spaced(edit.cause)})` : "") +
      (edit.recovered_ns == null ? "" : `, recovered at ${clock(edit.recovered_ns)}`),
    remove_failure: () => "removed a failure",
    cause: () => `set a failure's cause to ${spaced(edit.cause)}`,
    trim: () =>
      (edit.start_ns ?? edit.end_ns) == null
        ? "removed the trim"
        : `trimmed to ${ends().join("–")}`,
    rationale: () => wrote(`the rationale of ${name}`),
    reason: () => wrote("the reason"),
    counterfactual: () => wrote("the counterfactual"),
    grasp: () => wrote(`the grasp of ${of}`),
    golden: () => (edit.golden ? "marked it golden" : "took the golden mark off"),
    preference: () =>
      edit.winner === "tie"
        ? `found neither it nor ${edit.other} ${edit.criterion}`
        : edit.winner === "this"
          ? `found it ${edit.criterion} than ${edit.other}`
          : `found ${edit.other} ${edit.criterion}`,
    decision: () =>
      ({ accept: "accepted it", reject: "rejected it", override: "overrode the gate" })[
        edit.decision
      ] + (edit.text ? `: “${edit.text}”` : ""),
    undo: () => {
      const line = doc.history.find((each) => each.id === edit.target);
      return line?.edit
        ? `undid this: ${line.author} ${describe(line.edit, doc)}`
        : "undid an edit";
    },
  };
  return words[edit.kind]();
}
