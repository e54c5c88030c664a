// What is read from two metres away: the state, the instruction, and the question of the moment.

import { $, fill, h, setText } from "../common/dom.js";
import { spaced } from "../common/words.js";
import { fit } from "./fit.js";
import { clock, grouped, inEpisode, pairs } from "./words.js";

const WORDS = {
  waiting: "Waiting",
  ready: "Ready",
  suggesting: "Set up",
  recording: "Recording",
  recovering: "Recovering",
  awaiting_cause: "Cause?",
  connecting: "Connecting",
  offline: "Offline",
  dead: "No answer",
};
const TROUBLE = {
  connecting: ["Waiting for the operator node", ""],
  offline: ["Connection lost", "Nothing here works, not even Stop. The robot may still be running."],
  dead: ["The operator node is not answering", "No pedal or button works until it is back."],
};
const fitPrompt = () => fit($("#prompt"), $("#prompt-box"), 16);

/** The operator node's state, or else why it is not known. */
export function stateOf({ online, status, pulse }) {
  if (online === false) return "offline";
  if (!status) return "connecting";
  if (!pulse.operator) return "dead";
  return status.suggestion && ["ready", "waiting"].includes(status.state) ? "suggesting" : status.state;
}

export function showStage(state, status, tap) {
  document.body.dataset.state = state;
  document.title = `${WORDS[state]} · Console`;
  setText($("#word"), WORDS[state]);
  const known = TROUBLE[state] ? null : status;
  const [lead, prompt, next] = known ? texts(state, known) : ["", ...TROUBLE[state]];
  setText($("#lead"), lead);
  setText($("#prompt"), prompt);
  setText($("#next"), next);
  $("#next").title = next;
  const [step, steps] = known?.step ?? [0, 0];
  const pip = (_, index) => h("li", { class: index + 1 < step ? "done" : index + 1 === step && "now" });
  fill($("#steps"), Array.from({ length: steps > 1 ? Math.min(steps, 24) : 0 }, pip));
  fill(
    $("#flags"),
    known?.staged && inEpisode(known) && h("span.chip.special.signed", "Fail on purpose, then recover"),
    known?.intervening && h("span.chip.warn.signed", "Intervening"),
  );
  showAnswers(known ? answers(state, known) : [], known?.shown_cause, tap);
  fitPrompt();
}

export function showDetail(state, status, pulse) {
  const parts = [];
  if (!TROUBLE[state] && inEpisode(status)) {
    if (pulse.elapsed_s != null) parts.push(clock(pulse.elapsed_s));
    if (status.step?.[1] > 1) parts.push(`step ${status.step[0]} of ${status.step[1]}`);
  } else if (!TROUBLE[state] && status.arms) parts.push(`arms ${status.arms}`);
  setText($("#detail"), parts.join(" · "));
}

function texts(state, status) {
  const whole = status.instruction ?? "";
  const next = status.next_instruction;
  switch (state) {
    case "suggesting": {
      const { conditions, staged } = status.suggestion;
      if (staged) return [whole, status.prompt, ""];
      return [status.prompt.split(":")[0], pairs(conditions).join(" · "), ""];
    }
    case "awaiting_cause": {
      // The picker shows the cause, which the prompt repeats for a terminal.
      const { prompt, shown_cause: cause } = status;
      return [whole, cause && prompt.endsWith(cause) ? prompt.slice(0, -cause.length) : prompt, ""];
    }
    case "recording":
      return [whole === status.prompt ? "" : whole, status.prompt, next ? `Next: ${next}` : "Last step"];
    case "ready":
      return ["Next episode", status.prompt, next && next !== status.prompt ? `First: ${next}` : ""];
    case "waiting": {
      // All the reasons at once would be too small to read.
      const [first, ...others] = grouped(status.waiting_for);
      if (!first) return [whole, status.prompt, ""];
      const [, what, why] = /^(.*?)(?:: (.*))?$/s.exec(first);
      const rest = [why, others.length > 0 && `Also waiting for ${others.join("; ")}`];
      return [whole, `Waiting for ${what}`, rest.filter(Boolean).join("\n")];
    }
    default:
      return [whole, status.prompt, ""];
  }
}

function answers(state, status) {
  if (state === "suggesting") {
    return [["advance", status.buttons.advance[0], "primary"], ["fail", status.buttons.fail[0]]];
  }
  const asks = state === "awaiting_cause" || state === "recovering";
  const choice = (cause, place) => [`cause:${cause}`, spaced(cause), null, place < 9 && place + 1];
  return asks ? status.causes.map(choice) : [];
}

function showAnswers(choices, shown, tap) {
  const box = $("#answers");
  // A button that is replaced under a finger loses its click.
  if (box.dataset.choices !== JSON.stringify(choices)) {
    box.dataset.choices = JSON.stringify(choices);
    const button = ([binding, text, look, key]) =>
      h(
        "button.btn",
        { class: look, dataset: { binding }, "aria-keyshortcuts": key || null, onclick: () => tap(binding) },
        text,
      );
    fill(box, choices.map(button));
  }
  for (const button of box.children) {
    const chosen = shown != null && button.dataset.binding === `cause:${shown}`;
    button.setAttribute("aria-current", chosen);
    if (chosen) button.scrollIntoView({ block: "nearest" });
  }
}

export function showAlerts(alerts) {
  fill($("#alerts"), grouped(alerts).map((text) => h("li", text)));
  countHiddenAlerts();
}

/** Nobody scrolls from two metres away, so the box says what is out of sight. */
function countHiddenAlerts() {
  const list = $("#alerts");
  const hidden = [...list.children].filter((each) => each.offsetTop + each.offsetHeight / 2 > list.clientHeight);
  setText($("#more-alerts"), hidden.length ? `+${hidden.length} more` : "");
}

new ResizeObserver(fitPrompt).observe($("#prompt-box"));
new ResizeObserver(countHiddenAlerts).observe($("#alerts"));
