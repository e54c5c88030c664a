// A page at a time of all episodes, or of this reviewer's queue.

import { $, fill, h, refill, setText } from "../../common/dom.js";
import { spaced } from "../../common/words.js";
import { getJson, poll, unlessRequest } from "../api.js";
import { listQuery } from "../episode/trail.js";
import { bindKeys } from "../keys.js";
import { room } from "../room.js";
import {
  clamp,
  decisionChip,
  episodeHash,
  icon,
  iconButton,
  notice,
  openByChip,
  outcomeChip,
  verdictChip,
} from "../widgets.js";
import { clock, count, moment, plural } from "../words.js";
import { filterBar } from "./filters.js";

const PAGE = 50;
const REFRESH_MS = 3000;
const COLUMNS = ["Recorded", "Instruction", "Operator", "Length", "Outcome", "Verdict", "Review"];

export async function listPage({ root, name, params, signal }) {
  const isQueue = name === "queue";
  if (isQueue && !room.reviewer) {
    return fill(
      root,
      notice("Whose queue?", "Set a reviewer at the top right, or press g then r."),
    );
  }
  let page = Math.max(parseInt(params.get("page")) || 1, 1);
  let [total, entries, asked] = [0, [], 0];
  // Until the reviewer moves it, the selection is the first episode that nobody else has open.
  let [selected, moved] = [null, false];
  const [summary, activity, range] = [
    h("p.muted.total"),
    h("span.chip.activity"),
    h("span.muted.number"),
  ];
  const [body, empty] = [h("tbody"), h("div")];
  const bar = filterBar(params, isQueue, () => turnTo(1));
  const context = () => new URLSearchParams([...(isQueue ? [["queue", ""]] : []), ...params]);
  const open = (id) => id && (location.hash = episodeHash(id, context()));
  const start =
    isQueue &&
    h("button.btn.primary", { onclick: () => open(selected) }, "Review", h("kbd", "Enter"));
  const turn = (by) => turnTo(clamp(page + by, 1, Math.ceil(total / PAGE) || 1));
  const pager = [
    iconButton("left", "Previous page", () => turn(-1)),
    iconButton("right", "Next page", () => turn(1)),
  ];

  function turnTo(wanted) {
    if (signal.aborted) return;
    page = wanted;
    moved = false;
    if (page > 1) params.set("page", page);
    else params.delete("page");
    history.replaceState(null, "", `#/${name}${String(params) && `?${params}`}`);
    $(".table", root).scrollTop = 0;
    load().catch(fail);
  }

  function fail(error) {
    unlessRequest(error);
    if (signal.aborted) return;
    refill(body, null, () => []);
    fill(empty, notice("The list did not load", error.message));
  }

  async function load() {
    const [query, own] = [listQuery(context()), ++asked];
    query.set("offset", (page - 1) * PAGE);
    query.set("limit", PAGE);
    const answer = await getJson(`api/episodes?${query}`, signal);
    if (own !== asked) return;
    ({ total, entries } = answer);
    if (!entries.length && page > 1) return turn(0);
    setText(summary, plural(total, "episode") + (isQueue ? ` for ${room.reviewer}` : ""));
    setText(activity, answer.activity);
    const before = (page - 1) * PAGE;
    setText(
      range,
      total ? `${count(before + 1)}–${count(before + entries.length)} of ${count(total)}` : "",
    );
    [pager[0].disabled, pager[1].disabled] = [page === 1, page * PAGE >= total];
    refill(body, [entries, String(params)], () => entries.map((each) => row(each, context())));
    fill(empty, !total && !answer.activity && nothing(isQueue, bar.isFiltered()));
    if (start) start.disabled = !total;
    const free = (each) => !each.open_by.length;
    select(entries.findIndex(moved ? (each) => each.id === selected : free));
  }

  function select(place) {
    const at = clamp(place, 0, entries.length - 1);
    selected = entries[at]?.id;
    [...body.children].forEach((each, n) => (each.ariaSelected = n === at));
    return body.children[at];
  }

  function move(by) {
    moved = true;
    select(entries.findIndex((each) => each.id === selected) + by)?.scrollIntoView({
      block: "nearest",
    });
  }

  fill(
    root,
    h(
      "div.list",
      h(
        "header",
        h("h1", isQueue ? "Queue" : "Episodes"),
        summary,
        activity,
        h("div.pager", range, pager),
        start,
      ),
      bar.element,
      h(
        "div.table",
        h(
          "table",
          h(
            "thead",
            h(
              "tr",
              COLUMNS.map((each) => h("th.label", each)),
            ),
          ),
          body,
        ),
        empty,
      ),
    ),
  );
  bindKeys(
    {
      List: [
        [
          ["k", "j", "ArrowUp", "ArrowDown"],
          "Previous or next episode",
          (n) => move(n % 2 ? 1 : -1),
        ],
        [["Enter"], "Open it", () => open(selected)],
        [["ArrowLeft", "ArrowRight"], "Previous or next page", (n) => turn(n ? 1 : -1)],
        [["/"], "Search", () => bar.search.focus()],
        [["f"], "Go to the filters", () => $("select", bar.selects)?.focus()],
      ],
    },
    signal,
  );

  await load().catch(fail);
  let offered;
  const offer = async () => {
    const known = await getJson("api/choices", signal);
    if (bar.selects.contains(document.activeElement)) return;
    bar.offer(known);
    offered = total;
  };
  offer().catch(unlessRequest);
  const refresh = () => load().then(() => offered !== total && offer());
  poll(refresh, () => (total || !activity.textContent ? REFRESH_MS : REFRESH_MS / 10), signal);
}

function nothing(isQueue, isFiltered) {
  if (isFiltered) return notice("Nothing matches", "Clear a filter to see more.");
  if (isQueue)
    return notice("Nothing is waiting for you", "New episodes appear here as they are recorded.");
  return notice("No episodes yet", "Record or import some, and they appear here.");
}

function row(entry, context) {
  const href = episodeHash(entry.id, context);
  const attributes = {
    dataset: { id: entry.id },
    onclick: (event) => event.target.closest("a") || (location.hash = href),
  };
  if (entry.problem) {
    return h(
      "tr",
      attributes,
      h("td.muted", "unreadable"),
      h(
        "td",
        { colspan: 6 },
        h("a", { href, tabindex: -1 }, entry.id),
        h("p.muted.clip", entry.problem),
      ),
    );
  }
  const detail = (text) => h("p.muted.clip", { title: text }, text);
  const golden = entry.golden && h("span.golden", { title: "Golden" }, icon("star"));
  return h(
    "tr",
    attributes,
    h("td.number", { title: entry.id }, moment(entry.began_ms)),
    h(
      "td",
      h("a.clip", { href, tabindex: -1 }, golden, entry.instruction),
      detail([entry.task, ...Object.values(entry.conditions)].join(" · ")),
    ),
    h("td.clip", entry.operator),
    h("td.number", clock(entry.duration_s * 1e9, 1)),
    h(
      "td",
      h(
        "div",
        outcomeChip(entry.outcome),
        detail(entry.causes.map((c) => spaced(c || "no cause")).join(", ")),
      ),
    ),
    h("td", h("div", verdictChip(entry.verdict), detail(entry.checks.join(", ")))),
    h(
      "td",
      decisionChip(entry.decision) ??
        openByChip(entry.open_by) ??
        detail(entry.needs.length ? `needs ${entry.needs.map(spaced).join(", ")}` : ""),
    ),
  );
}
