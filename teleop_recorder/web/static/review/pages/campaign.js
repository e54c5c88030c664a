// How the campaign stands: the figures of `teleop status`, drawn.

import { fill, h, refill } from "../../common/dom.js";
import { percent, spaced } from "../../common/words.js";
import { getJson, poll } from "../api.js";
import { count } from "../words.js";
import { listHash, taskCoverage } from "./coverage.js";

const REFRESH_MS = 15_000;
const DAYS_SHOWN = 21;

const card = (name, aside, ...content) =>
  h("section.card", { class: name.toLowerCase() }, h("header", h("h2", name), aside), content);

export async function campaignPage({ root, signal }) {
  const element = h("div.campaign", h("p.muted", "Counting…"));
  const load = async () => {
    const status = await getJson("api/status", signal);
    refill(element, status, () => [
      totals(status),
      h(
        "div.column",
        card("Coverage", h("span.muted", "usable episodes"), status.tasks.map(taskCoverage)),
        language(status),
      ),
      h(
        "div.column",
        failures(status.failures),
        backlog(status.backlog),
        throughput(status.operators),
      ),
    ]);
  };
  fill(root, element);
  await load();
  poll(load, () => REFRESH_MS, signal);
}

function totals({
  recorded,
  usable,
  reviewed,
  usable_hours,
  verdicts,
  backlog,
  without_consent,
  unreadable,
}) {
  const figure = (name, value, note, href) =>
    h(
      "a.card.figure",
      { href },
      h("span.label", name),
      h("strong.number", count(value)),
      h("span.muted", note),
    );
  const left = [
    without_consent > 0 && `${count(without_consent)} without consent`,
    unreadable.length > 0 && `${count(unreadable.length)} unreadable`,
  ].filter(Boolean);
  const length =
    usable_hours >= 1
      ? `${usable_hours.toFixed(1)} hours`
      : `${(usable_hours * 60).toFixed(1)} minutes`;
  const verdict = ([name, number]) =>
    h(
      "a.signed",
      { class: name === "unchecked" ? "neutral" : name, href: listHash(["verdict", name]) },
      `${count(number)} ${name}`,
    );
  const share = ([name, number]) =>
    number > 0 &&
    h("span", { class: name === "unchecked" ? "neutral" : name, style: { flexGrow: number } });
  return h(
    "div.totals",
    figure("Recorded", recorded, left.join(", ") || "episodes", "#/episodes"),
    figure(
      "Usable",
      usable,
      length,
      listHash(
        ["verdict", "pass"],
        ["verdict", "warn"],
        ...["success", "recovered", "failure"].map((each) => ["outcome", each]),
      ),
    ),
    figure("Reviewed", reviewed, `${count(backlog.open)} still open`, listHash(["reviewed", true])),
    h(
      "div.card.figure.verdicts",
      h("span.label", "Verdicts"),
      h("div.stack", Object.entries(verdicts).map(share)),
      h("div.legend", Object.entries(verdicts).map(verdict)),
    ),
  );
}

function bars(pairs, tone) {
  const most = Math.max(...pairs.map(([, number]) => number), 1);
  const bar = ([name, number]) =>
    h(
      "div.quota",
      { class: tone },
      h("span.clip", { title: name }, name),
      h("div.meter", { style: { "--value": number / most } }),
      h("span.number.muted", count(number)),
    );
  return h("div.bars", pairs.map(bar));
}

function failures({ share, band: [low, high], in_band, staged, causes }) {
  const top = Math.min(Math.max(high * 2, (share ?? 0) * 1.1, 0.1), 1);
  const at = (value) => `${(value / top) * 100}%`;
  const word =
    share === null ? "no episodes" : in_band ? "in the band" : share < low ? "too few" : "too many";
  const tone = share === null ? "neutral" : in_band ? "good" : "warn";
  const gauge = h(
    "div.gauge",
    { class: tone, role: "img", "aria-label": `The band is ${percent(low)} to ${percent(high)}` },
    h(
      "div.band",
      { style: { left: at(low), width: at(high - low) } },
      h("span", percent(low)),
      h("span", percent(high)),
    ),
    share !== null &&
      h("div.needle", { style: { left: at(share) } }, h("strong.number", percent(share))),
  );
  const ranked = Object.entries(causes)
    .sort((a, b) => b[1] - a[1])
    .map(([name, n]) => [spaced(name), n]);
  const aside = [
    h("span.muted", `with recoveries · ${count(staged)} staged`),
    h("span.chip.signed", { class: tone }, word),
  ];
  return card("Failures", aside, gauge, bars(ranked, "bad"));
}

function backlog({ open, by_expertise, oldest, days }) {
  const shown = days.slice(-DAYS_SHOWN);
  const most = Math.max(...shown.flatMap((each) => [each.collected, each.reviewed]), 1);
  const labelled = Math.ceil(shown.length / 7);
  const column = ({ day, collected, reviewed }, n) =>
    h(
      "div.date",
      { title: `${day}: ${count(collected)} collected, ${count(reviewed)} reviewed` },
      h("i.info", { style: { height: percent(collected / most) } }),
      h("i.good", { style: { height: percent(reviewed / most) } }),
      (shown.length - 1 - n) % labelled === 0 && h("span.number", day.slice(5)),
    );
  const need = ([name, number]) =>
    h(
      "a.chip",
      { href: listHash(["needs", name]) },
      `${count(number)} for ${name === "task_expert" ? "a" : "an"} ${spaced(name)}`,
    );
  const key = (tone, text) => h("span.key", { class: tone }, text);
  return card(
    "Backlog",
    [
      h("span.muted", `${count(open)} open`, oldest && `, since ${oldest}`),
      h("span.legend", key("info", "collected"), key("good", "reviewed")),
    ],
    h("div.days", { dataset: { most: count(most) } }, shown.map(column)),
    h("div.legend", Object.entries(by_expertise).map(need)),
  );
}

function throughput(operators) {
  const rate = (value) => value?.toFixed(1) ?? "–";
  const row = (each) =>
    h(
      "tr",
      h("th", h("a", { href: listHash(["operator", each.id]) }, each.id)),
      [
        count(each.recorded),
        count(each.usable),
        each.hours.toFixed(1),
        rate(each.per_hour),
        rate(each.usable_per_hour),
      ].map((text) => h("td.number", text)),
    );
  const columns = ["Operator", "Recorded", "Usable", "Hours", "Per hour", "Usable/h"];
  return card(
    "Throughput",
    null,
    h(
      "table.plain",
      h(
        "thead",
        h(
          "tr",
          columns.map((each) => h("th.label", each)),
        ),
      ),
      h("tbody", operators.map(row)),
    ),
  );
}

function language({ language: audit }) {
  const fact = (name, value, isBad) =>
    h(
      "div",
      h("dd.number", { class: isBad && value > 0 && "warn toned" }, value.toLocaleString("en")),
      h("dt.muted", name),
    );
  return card(
    "Language",
    h("span.muted", "of usable episodes"),
    h(
      "dl.facts",
      fact("instructions", audit.instructions),
      fact("step instructions", audit.step_instructions),
      fact("distinct words", audit.vocabulary),
      fact("words a step", audit.words_per_step),
      fact("with reasoning", audit.with_reasoning),
      fact("unsegmented", audit.unsegmented, true),
      fact("flagged by the gate", audit.flagged, true),
      fact("failures unexplained", audit.unexplained_failures, true),
    ),
    bars(
      audit.commonest.slice(0, 5).map((each) => [each.text, each.episodes]),
      "info",
    ),
  );
}
