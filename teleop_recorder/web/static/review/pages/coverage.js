// Each task's progress, and its conditions as heat maps.

import { h } from "../../common/dom.js";
import { percent } from "../../common/words.js";
import { count, plural } from "../words.js";

export const listHash = (...pairs) => `#/episodes?${new URLSearchParams(pairs)}`;

export function taskCoverage(task) {
  const quota = ({ label, done, target, unit }) =>
    h(
      "div.quota",
      { class: done >= target ? "good" : "info" },
      h("span.clip", label === task.name ? unit : label),
      h("div.meter", { style: { "--value": done / target } }),
      h(
        "span.number.muted",
        `${unit === "hours" ? done.toFixed(1) : count(done)} of ${count(target)}`,
      ),
    );
  const holes = task.holes.length;
  return h(
    "div.task",
    h(
      "header",
      h("h3.clip", task.name),
      h(
        "span.muted",
        `${count(task.usable)} usable`,
        task.failure_share !== null && ` · ${percent(task.failure_share)} failed`,
      ),
      task.coverage.length > 0 &&
        h(
          "span.chip.signed",
          { class: holes ? "warn" : "good" },
          holes ? plural(holes, "hole") : "covered",
        ),
    ),
    task.progress.map(quota),
    task.coverage.map((table) => heatMap(task.name, table)),
  );
}

/** The first condition's values are the columns, and each combination of the others is a row. */
function heatMap(task, { label, over, where, cells }) {
  const [across, ...down] = [...over, ...Object.keys(where)];
  const rowOf = (cell) => down.map((key) => cell.conditions[key]).join(" · ");
  const columns = [...new Set(cells.map((cell) => cell.conditions[across]))];
  const rows = new Map(cells.map((cell) => [rowOf(cell), []]));
  for (const cell of cells) rows.get(rowOf(cell)).push(cell);
  const most = Math.max(...cells.map((cell) => cell.done), 1);

  function square({ conditions, done, target }) {
    const pairs = Object.entries(conditions).map((pair) => ["condition", pair.join("=")]);
    const heat = Math.min(done / (target ?? most), 1);
    const attributes = {
      href: listHash(["task", task], ...pairs),
      class: [done < (target ?? 1) && "hole", heat > 0.6 && "bright"],
      style: { "--heat": heat },
      title: Object.values(conditions).join(", "),
    };
    return h(
      "td",
      h(
        "a.number",
        attributes,
        h("strong", count(done)),
        target && h("small", `/${count(target)}`),
      ),
    );
  }
  const head = h(
    "tr",
    h("th.label", label),
    columns.map((each) => h("th", { scope: "col" }, each)),
  );
  const body = [...rows].map(([name, own]) =>
    h("tr", h("th", { scope: "row" }, name), own.map(square)),
  );
  return h("div.heat", h("table", h("thead", head), h("tbody", body)));
}
