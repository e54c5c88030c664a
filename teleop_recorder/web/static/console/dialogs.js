// The two forms: what to record next, and a remark in the middle of an episode.

import { $, fill, h } from "../common/dom.js";
import { spaced } from "../common/words.js";

const dialog = $("#dialog");

export function closeSetup() {
  if (dialog.dataset.kind === "setup") dialog.close();
}

export async function askForSetup(status, send, complain) {
  let choices;
  try {
    const response = await fetch("/api/choices");
    choices = await response.json();
    if (!response.ok) return complain(choices.error);
  } catch {
    return complain("The console’s server did not answer");
  }
  const task = select(Object.keys(choices.tasks), status.task);
  const operator = select(choices.operators, status.operator);
  const conditions = Object.entries(choices.conditions).map(([key, values]) => [
    key,
    select(["", ...values], status.conditions[key] ?? ""),
  ]);
  const fields = [
    field("Task", task),
    field("Operator", operator),
    conditions.length > 0 && h("h3.label", "Conditions, as they are set up now"),
    conditions.map(([key, element]) => field(spaced(key), element)),
  ];
  open("setup", "Next episode", fields, "Apply", () => {
    const changed = (element, was) => (element.value === (was ?? "") ? undefined : element.value);
    const differing = conditions.filter(([key, each]) => changed(each, status.conditions[key]) != null);
    const change = {
      task: changed(task, status.task),
      operator: changed(operator, status.operator),
    };
    if (differing.length) {
      change.conditions = Object.fromEntries(differing.map(([key, each]) => [key, each.value]));
    }
    return !Object.values(change).some(Boolean) || send({ kind: "setup", ...change });
  });
}

export function askForInterjection(send) {
  const text = h("input", { maxlength: 2000, required: true, autocomplete: "off", "aria-label": "Interjection", placeholder: "A little to the left" });
  const hint = h("p.muted", "It is timed when you send it. Keys do not mark while you type; Ctrl-S stops.");
  open("interjection", "Interjection", [text, hint], "Send", () => send({ kind: "interject", text: text.value }));
}

function select(values, current) {
  const option = (value) => h("option", { value }, value || "not stated");
  return h("select", { value: current ?? "" }, [...new Set([...values, current ?? ""])].map(option));
}

function field(name, control) {
  control.setAttribute("aria-label", name);
  return h("label.field", h("span.clip", name), control);
}

/** The form stays, with what was typed, unless `submit` gives true. */
function open(kind, title, fields, verb, submit) {
  const onsubmit = (event) => {
    event.preventDefault();
    if (submit()) dialog.close();
  };
  const actions = h(
    "div.actions",
    h("button.btn.ghost", { type: "button", onclick: () => dialog.close() }, "Cancel"),
    h("button.btn.primary", verb),
  );
  dialog.close();
  dialog.dataset.kind = kind;
  fill(dialog, h("form", { onsubmit }, h("h2", title), fields, actions));
  // Not modal, so that Stop stays within reach.
  dialog.show();
}

addEventListener("keydown", (event) => event.key === "Escape" && dialog.close());
