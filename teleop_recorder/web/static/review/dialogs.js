// Questions that stop the page, and notices that do not.

import { $, fill, h } from "../common/dom.js";

/** Gives what its `answer` is called with, or null if it is dismissed. */
export function showDialog(title, content, onKey = () => {}) {
  return new Promise((resolve) => {
    const answer = (value) => {
      dialog.close();
      dialog.remove();
      resolve(value);
    };
    const close = h(
      "button.btn.ghost",
      { onclick: () => answer(null), "aria-label": "Close" },
      "✕",
    );
    const dialog = h(
      "dialog",
      { "aria-label": title, onclose: () => answer(null), onkeydown: (e) => onKey(e, answer) },
      h("header", h("h2", title), close),
      typeof content === "function" ? content(answer) : content,
    );
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** One of `options`, each { name, detail }, by a click, its digit, or the arrows and Enter. */
export function pick(title, options, { first = 0, note } = {}) {
  const buttons = [];
  const button = (answer) => (option, n) =>
    (buttons[n] = h(
      "button.option",
      { onclick: () => answer(option), autofocus: n === first },
      n < 9 ? h("kbd", n + 1) : h("span"),
      h("strong", option.name),
      h("span.muted", option.detail),
    ));
  const content = (answer) => [
    note && h("p.muted", note),
    h("div.options", options.map(button(answer))),
  ];
  return showDialog(title, content, (event, answer) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const option = /^[1-9]$/.test(event.key) && options[event.key - 1];
    if (step) buttons.at((buttons.indexOf(event.target) + step) % buttons.length).focus();
    if (option) answer(option);
    if (step || option) event.preventDefault();
  });
}

/** The texts of `fields`, each { label, value, required }. `check` may throw to refuse them. */
export function ask(title, fields, { action = "Save", note, check } = {}) {
  const inputs = fields.map(({ value, required, placeholder }, n) =>
    h("input", { value: value ?? "", required, placeholder, autofocus: n === 0 }),
  );
  const problem = h("p.toned.bad", { role: "alert" });
  return showDialog(title, (answer) => {
    const onsubmit = async (event) => {
      event.preventDefault();
      const texts = inputs.map((input) => input.value.trim());
      try {
        answer(check ? await check(texts) : texts);
      } catch (error) {
        fill(problem, error.message);
      }
    };
    return h(
      "form",
      { onsubmit },
      note && h("p.muted", note),
      fields.map(({ label }, n) => h("label", h("span.label", label), inputs[n])),
      problem,
      h("button.btn.primary", action, h("kbd", "Enter")),
    );
  });
}

let timer;

export function toast(content, tone = "good") {
  fill($("#toast"), h("div", { class: tone }, h("span.signed"), content));
  clearTimeout(timer);
  timer = setTimeout(() => fill($("#toast")), tone === "good" ? 3000 : 8000);
}
