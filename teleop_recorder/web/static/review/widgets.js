// Small pieces that several pages use.

import { h, svg } from "../common/dom.js";

const OUTCOME_TONES = {
  success: "good",
  recovered: "info",
  failure: "bad",
  interrupted: "warn",
  held: "special",
};
const DECISIONS = {
  accept: ["accepted", "good"],
  reject: ["rejected", "bad"],
  override: ["overridden", "special"],
};
const ICONS = {
  play: "M5 3l9 5-9 5z",
  pause: "M4 3h3v10H4zM9 3h3v10H9z",
  back: "M3 3h2v10H3zM13 3v10L6 8z",
  forward: "M11 3h2v10h-2zM3 3v10l7-5z",
  left: "M10 2l1.4 1.4L6.8 8l4.6 4.6L10 14 4 8z",
  right: "M6 2L4.6 3.4 9.2 8l-4.6 4.6L6 14l6-6z",
  star: "M8 1l2.1 4.6 5 .6-3.7 3.4 1 4.9L8 12l-4.4 2.5 1-4.9L.9 6.2l5-.6z",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, svg("path", { d: ICONS[name] }));

export const iconButton = (name, label, onclick) =>
  h("button.btn.ghost.square", { onclick, title: label, "aria-label": label }, icon(name));

export const outcomeChip = (outcome) =>
  h("span.chip", { class: OUTCOME_TONES[outcome] }, outcome ?? "no outcome");

export function verdictChip(verdict) {
  const tone = ["pass", "warn", "fail"].includes(verdict) ? verdict : "neutral";
  return h("span.chip.signed.verdict", { class: tone }, verdict ?? "unchecked");
}

export function decisionChip(decision, by) {
  const [word, tone] = DECISIONS[decision] ?? [];
  return word && h("span.chip.decision", { class: tone }, by ? `${word} by ${by}` : word);
}

export const openByChip = (reviewers) =>
  reviewers.length ? h("span.chip.special.open-by", `open by ${reviewers.join(", ")}`) : null;

export const notice = (title, ...text) => h("div.notice", h("h2", title), h("p.muted", text));

export const episodeHash = (id, query = "") =>
  `#/episode/${encodeURIComponent(id)}${String(query) && `?${query}`}`;

export const seriesColour = (number) => `var(--series-${(number % 8) + 1})`;

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/**
 * Keeps one child of `parent` for each of `items`, by `key`. `make` gives an element with an
 * `update(item, place)`. A child that stays is not moved, which would take its focus.
 */
export function syncChildren(parent, items, make) {
  const keys = new Set(items.map((item) => item.key));
  for (const child of [...parent.children]) if (!keys.has(child.dataset.key)) child.remove();
  const old = new Map([...parent.children].map((child) => [child.dataset.key, child]));
  items.forEach((item, place) => {
    const child = old.get(item.key) ?? make(item);
    child.dataset.key = item.key;
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place]);
    child.update(item, place);
  });
}

/** Calls `work` whenever `element` changes size. */
export function onResize(element, work, signal) {
  const observer = new ResizeObserver(work);
  observer.observe(element);
  signal.addEventListener("abort", () => observer.disconnect());
}
