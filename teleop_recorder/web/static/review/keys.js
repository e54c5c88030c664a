// Keyboard shortcuts. The table that handles them also makes the sheet that lists them.

import { $, h, isTyping } from "../common/dom.js";
import { showDialog } from "./dialogs.js";

const NAMES = {
  " ": "Space",
  ArrowLeft: "←",
  ArrowRight: "→",
  ArrowUp: "↑",
  ArrowDown: "↓",
  Escape: "Esc",
  PageUp: "PgUp",
  PageDown: "PgDn",
  Delete: "Del",
};
const REPEATING = /Arrow|Page|^[jk+=-]$/;
const tables = new Set();
let prefix = "";

/**
 * `groups` is { title: [[keys, text, run, shown?]] }. `run` is given the key's place in `keys`.
 * A key is like "a", "Shift+A", "Ctrl+z", "Shift+ArrowLeft" or, for two in turn, "g q".
 */
export function bindKeys(groups, signal) {
  tables.add(groups);
  signal?.addEventListener("abort", () => tables.delete(groups));
}

export function showKeys() {
  const groups = [...tables].reverse().flatMap(Object.entries);
  const row = ([keys, text, , shown]) => h("li", h("span", (shown ?? keys).map(cap)), text);
  const section = ([title, rows]) => h("section", h("h3.label", title), h("ul", rows.map(row)));
  showDialog("Keys", h("div.keys", { tabindex: 0, autofocus: true }, groups.map(section)));
}

const cap = (key) =>
  h(
    "kbd",
    key
      .split(/(?<=.)\+/)
      .map((each) => NAMES[each] ?? each)
      .join(" "),
  );

function nameOf({ key, shiftKey, ctrlKey, metaKey, altKey }) {
  const letter = /^[a-z]$/i.test(key);
  // By Shift and not by case, so that Caps Lock cannot turn an accept into an override.
  const plain = letter ? (shiftKey ? key.toUpperCase() : key.toLowerCase()) : key;
  const shifted = shiftKey && (letter || key.length > 1) ? `Shift+${plain}` : plain;
  // Many layouts need AltGr or Option for brackets.
  if (altKey && !letter && key.length === 1) return shifted;
  return (ctrlKey || metaKey ? "Ctrl+" : altKey ? "Alt+" : "") + shifted;
}

document.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || $("dialog[open]") || event.key === "Shift") return;
  if (isTyping(event)) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const presses = event.key === "Enter" || event.key === " ";
  if (presses && event.target.closest("button, a, summary")) return;
  const name = prefix + nameOf(event);
  prefix = name === "g" ? "g " : "";
  for (const [keys, , run] of [...tables].flatMap(Object.values).flat()) {
    if (!keys.includes(name)) continue;
    event.preventDefault();
    // A key that is held down must not accept one episode after another.
    if (!event.repeat || REPEATING.test(name)) run(keys.indexOf(name));
    return;
  }
});

// After a click, Space should play the episode and not press that button again.
document.addEventListener("click", (event) => {
  if (event.detail) event.target.closest("button, a, summary")?.blur();
});
