// What the timeline's lanes hold: spans, and the handles that can be dragged.

import { spaced } from "../../common/words.js";
import { seriesColour } from "../widgets.js";

/** A segment has its step's colour, so that one step looks the same in every episode. */
export function segmentColour(doc, segment) {
  const names = [...new Set([...doc.steps, ...doc.segments].map((each) => each.name))];
  return seriesColour(names.indexOf(segment.name));
}

export const trimOf = (doc) => doc.trim ?? [0, doc.end_ns];

/** An end that is the episode's own is left out. */
export const trimEdit = (doc, start, end) => ({
  kind: "trim",
  start_ns: start > 0 ? Math.round(start) : null,
  end_ns: end < doc.end_ns ? Math.round(end) : null,
});

export const failureEdit = (failure, times) => ({
  kind: "failure",
  failure: failure.key,
  at_ns: failure.at_ns,
  recovered_ns: failure.recovered_ns,
  ...times,
});

/** A handle has `at`, the `limits` it may move between, and the `edit` for a new time. */
export function lanesOf(doc) {
  const lanes = [segments(doc), failures(doc), interventions(doc), findings(doc)];
  return lanes.filter((lane) => lane.spans.length || lane.always);
}

function segments(doc) {
  const [start, end] = trimOf(doc);
  const boundary = (each, n) => ({
    kind: "boundary",
    label: `Start of ${each.name}`,
    at: each.start_ns,
    limits: [doc.segments[n].start_ns + 1, each.end_ns - 1],
    edit: (at_ns) => ({ kind: "boundary", segment: each.key, at_ns }),
  });
  const trim = (label, at, limits, edit) => ({ kind: "trim", label, at, limits, edit });
  return {
    name: "segments",
    always: true,
    spans: doc.segments.map((each) => ({
      from: each.start_ns,
      to: each.end_ns,
      text: each.name,
      title: each.instruction,
      colour: segmentColour(doc, each),
    })),
    handles: [
      trim("Start of the trim", start, [0, end - 1], (at) => trimEdit(doc, at, end)),
      trim("End of the trim", end, [start + 1, doc.end_ns], (at) => trimEdit(doc, start, at)),
      ...doc.segments.slice(1).map(boundary),
    ],
  };
}

function failures(doc) {
  const handle = (each, field, label, limits) => ({
    kind: "failure",
    label,
    at: each[field],
    limits,
    edit: (at) => failureEdit(each, { [field]: at }),
  });
  return {
    name: "failures",
    always: true,
    spans: doc.failures.map((each) => ({
      from: each.at_ns,
      to: each.recovered_ns ?? doc.end_ns,
      text: spaced(each.cause ?? "no cause") + (each.recovered_ns === null ? "" : ", recovering"),
      colour: "var(--bad)",
    })),
    handles: doc.failures.flatMap((each) => [
      handle(each, "at_ns", "Failure", [0, each.recovered_ns ?? doc.end_ns]),
      ...(each.recovered_ns === null
        ? []
        : [handle(each, "recovered_ns", "Recovery", [each.at_ns, doc.end_ns])]),
    ]),
  };
}

function interventions(doc) {
  const colour = "var(--special)";
  return {
    name: "interventions",
    spans: [
      ...doc.interventions.map((e) => ({
        from: e.start_ns,
        to: e.end_ns,
        text: "operator",
        colour,
      })),
      ...doc.interjections.map((e) => ({ from: e.at_ns, to: e.at_ns, title: e.text, colour })),
    ],
    handles: [],
  };
}

function findings(doc) {
  const timed = doc.findings.filter((each) => each.start_ns !== null);
  // The long ones go underneath, so that each can be clicked.
  timed.sort((a, b) => b.end_ns - b.start_ns - (a.end_ns - a.start_ns));
  return {
    name: "findings",
    always: true,
    spans: timed.map((each) => ({
      from: each.start_ns,
      to: each.end_ns,
      text: spaced(each.check.split(".").at(-1)),
      title: each.message,
      colour: each.severity === "fail" ? "var(--bad)" : "var(--warn)",
      jumps: true,
    })),
    handles: [],
  };
}
