// What is read between episodes: the briefing, the last verdict, the quotas and the rig's health.

import { $, fill, h, refill } from "../common/dom.js";
import { percent } from "../common/words.js";
import { fit } from "./fit.js";
import { duration, grouped, inEpisode } from "./words.js";

const OUTCOMES = { success: "good", recovered: "good", failure: "bad", interrupted: "warn" };
const VERDICTS = { pass: "Checks passed", warn: "Warnings", fail: "Checks failed" };
const LEVELS = ["bad", "warn", "good"];
const LOW_DISK_MINUTES = 30;

const heading = (text, ...rest) => h("header", h("h2.label", text), rest);
const nothing = (text) => h("p.muted", text);

export function showBriefing(status) {
  const { start_state, success, reset } = status?.briefing ?? {};
  const offered = new Map(Object.entries(status?.suggestion?.conditions ?? {}));
  const filled = (text) => text.replace(/\{(.+?)\}/g, (blank, key) => offered.get(key) ?? blank);
  const all = [["Reset", reset], ["Start", start_state], ["Success", success]];
  const rows = (inEpisode(status) && success ? all.slice(-1) : all).filter((row) => row[1]);
  refill($("#briefing"), [rows, [...offered], status?.instruction], () => [
    heading("Briefing"),
    rows.length
      ? h("dl", rows.map(([name, text]) => [h("dt", name), h("dd", filled(text))]))
      : nothing(status?.instruction ?? "None for this task."),
  ]);
  if (!$("#briefing dl")?.dataset.fitted) fitBriefing();
}

function fitBriefing() {
  const text = $("#briefing dl");
  if (!text) return;
  text.dataset.fitted = true;
  fit(text, $("#briefing"), 11);
}

new ResizeObserver(fitBriefing).observe($("#briefing"));

export function showLast(status, guidance) {
  const ended = inEpisode(status) ? null : status?.episode;
  // An earlier episode's verdict must not pass for this one's.
  const verdict = !ended || guidance?.verdict?.episode === ended ? guidance?.verdict : null;
  const outcome = ended && status.outcome;
  const checking = ended && !verdict && guidance && guidance.after !== ended;
  const episode = ended ?? verdict?.episode;
  $("#last").dataset.verdict = verdict?.verdict ?? "";
  fill(
    $("#last"),
    heading("Last episode"),
    h(
      "div.chips",
      outcome && h("span.chip.signed.outcome", { class: OUTCOMES[outcome] ?? "neutral" }, outcome),
      verdict && h("span.chip.signed", { class: verdict.verdict }, VERDICTS[verdict.verdict]),
      checking && h("span.chip", "Checking…"),
    ),
    verdict?.findings.length > 0 && h("ul.findings", verdict.findings.map((text) => h("li", text))),
    episode ? h("p.mono.muted.clip.id", episode) : nothing("None yet."),
  );
}

export function showProgress(status, guidance) {
  const { progress = [], failure_share: share, failure_band: band } =
    guidance && [null, status?.task].includes(guidance.task) ? guidance : {};
  const outside = share != null && band && (share < band[0] || share > band[1]);
  const aim = band ? `, aim ${Math.round(100 * band[0])}–${percent(band[1])}` : "";
  fill(
    $("#progress"),
    heading(
      "Progress",
      share != null && h("span.aside", { class: outside && "warn toned signed" }, `${percent(share)} fail${aim}`),
    ),
    progress.length ? h("ul.quotas", progress.map(quota)) : nothing(guidance ? "No targets are set." : "Not counted yet."),
  );
}

function quota({ label, done, target, unit }) {
  const count = unit === "hours" ? `${done.toFixed(1)} / ${+target.toFixed(1)} h` : `${done} / ${Math.ceil(target)}`;
  return h(
    "li",
    { class: done >= target && "good" },
    h("span.clip", { title: label }, label),
    h("span.number.muted", { class: done >= target && "signed" }, count),
    h("div.meter", { style: { "--value": target ? done / target : 1 } }),
  );
}

export function showHealth({ rig, status, streams, skew_ms: skew, pulse }) {
  if (!pulse.recorder || !streams) {
    fill($("#health"), heading("Streams"), h("p.warn.toned.signed", "No word from the recorder"));
    return;
  }
  const shown = streams
    .filter((stream) => stream.level !== "good" || rig.steady.includes(stream.name))
    .sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
  const minutes = status?.disk_minutes;
  const figure = (name, text, worrying) =>
    h("span.aside", { class: worrying && "warn toned signed" }, `${name} `, h("b.number", text));
  fill(
    $("#health"),
    heading(
      "Streams",
      figure("skew", skew == null ? "–" : `${Math.round(skew)} ms`, skew > 1250 / rig.fps),
      minutes != null && figure("disk", duration(minutes), minutes < LOW_DISK_MINUTES),
    ),
    h("ul.streams", shown.map(stream)),
    grouped(shown.filter((each) => each.level !== "good").map((each) => each.message)).map(nothing),
  );
}

function stream({ name, level, message, rate_hz: rate }) {
  return h(
    "li.signed",
    { class: [level, level !== "good" && "toned"], title: message },
    h("span.clip", name),
    h("span.number.muted", `${Math.round(rate)} Hz`),
  );
}
