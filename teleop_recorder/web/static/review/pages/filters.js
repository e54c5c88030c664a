// The bar of filters above a list. The page's address holds their values.

import { fill, h } from "../../common/dom.js";
import { spaced } from "../../common/words.js";

const TYPING_MS = 150;
const YES_NO = {
  reviewed: { true: "reviewed", false: "not reviewed" },
  golden: { true: "only golden", false: "not golden" },
  order: { oldest: "oldest first" },
};

/** It changes `params`, then calls `changed`. Call `offer(choices)` when those are known. */
export function filterBar(params, isQueue, changed) {
  const set = (name, value, replaces = () => true) => {
    const others = params.getAll(name).filter((each) => !replaces(each));
    params.delete(name);
    for (const each of [...others, value].filter(Boolean)) params.append(name, each);
    clear.hidden = !isFiltered();
    changed();
  };
  const isFiltered = () => [...params.keys()].some((name) => name !== "page");

  function select(label, name, options, owns = () => true) {
    const value = params.getAll(name).find(owns) ?? "";
    const all = new Map([["", label], [value, value || label], ...options]);
    const onchange = () => {
      element.classList.toggle("set", Boolean(element.value));
      set(name, element.value, owns);
    };
    const attributes = { "aria-label": label, class: value && "set", value, onchange };
    const element = h(
      "select",
      attributes,
      [...all].map(([v, text]) => h("option", { value: v }, text)),
    );
    return element;
  }

  const day = (name) =>
    h(
      "label.day",
      h("span.muted", name),
      h("input", {
        type: "date",
        value: params.get(name) ?? "",
        onchange: (event) => set(name, event.target.value),
      }),
    );

  let [timer, choices] = [0, {}];
  const search = h("input", {
    type: "search",
    placeholder: "Search instructions and ids  /",
    "aria-label": "Search",
    value: params.get("text") ?? "",
    oninput: () => {
      clearTimeout(timer);
      timer = setTimeout(() => set("text", search.value), TYPING_MS);
    },
    onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), search.blur()),
  });
  const clear = h("button.btn.ghost", { hidden: !isFiltered(), onclick: reset }, "Clear");
  const selects = h("div.selects");

  function reset() {
    for (const name of [...params.keys()]) params.delete(name);
    search.value = "";
    offer(choices);
    set("text", "");
  }

  function offer(known) {
    choices = known;
    const plain = (name) =>
      select(
        name,
        name,
        (known[name] ?? []).map((each) => [each, spaced(each)]),
      );
    const condition = (key) =>
      select(
        key,
        "condition",
        known[`${key}=`].map((v) => [`${key}=${v}`, v]),
        (v) => v.startsWith(`${key}=`),
      );
    const several = (name) => known[name]?.length > 1 || params.has(name);
    fill(
      selects,
      ["needs", "verdict", "outcome"].map(plain),
      ["task", "operator", "rig", "source"].filter(several).map(plain),
      (known.condition ?? []).map(condition),
      !isQueue &&
        Object.entries(YES_NO).map(([name, options]) =>
          select(
            { order: "newest first", reviewed: "review" }[name] ?? name,
            name,
            Object.entries(options),
          ),
        ),
      day("since"),
      day("until"),
    );
  }

  return { element: h("div.filters", search, selects, clear), search, selects, offer, isFiltered };
}
