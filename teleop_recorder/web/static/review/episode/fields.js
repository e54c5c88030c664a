// Text that saves itself, and the tray for whatever could not be saved.

import { h, refill } from "../../common/dom.js";
import { describe } from "../words.js";
import { subjectOf } from "./session.js";

/** `edit` is the annotation without its text, which goes in its `property`. Call `update(saved)`. */
export function textField(session, edit, property, attributes) {
  const subject = subjectOf(edit);
  let [saved, seen, typed] = ["", 0, false];
  const area = h("textarea.field", { rows: 1, maxlength: 2000, ...attributes });
  // The wrapper's hidden copy of the text gives the field its height.
  const element = h("div.grow", area);
  const fit = () => (element.dataset.text = area.value || area.placeholder);

  area.addEventListener("input", () => {
    typed = true;
    session.draft({ ...edit, [property]: area.value }, seen);
    fit();
  });
  area.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    area.blur();
  });
  area.addEventListener("blur", () => {
    // Looking at another window is not the end of a sentence.
    if (!typed || document.activeElement === area) return;
    typed = false;
    const draft = session.unsaved[subject];
    const text = area.value.split(/\s+/).filter(Boolean).join(" ");
    if (text === saved || (!text && property === "instruction")) session.discard(subject);
    else session.submit({ ...edit, [property]: text }, draft?.seen ?? seen);
  });

  element.update = (text = "") => {
    saved = text;
    if (typed) return;
    seen = session.doc.revision;
    const wanted = session.unsaved[subject]?.edit[property] ?? saved;
    if (area.value !== wanted) area.value = wanted;
    area.classList.toggle(
      "stranded",
      session.stranded.some(([each]) => each === subject),
    );
    fit();
  };
  return element;
}

export function tray(session) {
  const element = h("div.tray", { role: "alert" });

  function card([subject, { edit, seen, error, theirs }]) {
    const { doc } = session;
    const line = doc.history.find((each) => each.id === theirs);
    // Only a reviewer who has been shown the other's change may replace it.
    const retry = () => session.submit(edit, line ? doc.history.indexOf(line) + 1 : seen);
    return h(
      "div.unsaved.warn",
      h("strong.toned", line ? `${line.author} changed this first` : "Not saved"),
      line ? h("p", `${line.author} ${describe(line.edit, doc)}`) : error && h("p.muted", error),
      h("p", `You ${describe(edit, doc)}`),
      h(
        "div.buttons",
        h("button.btn", { onclick: retry }, line ? "Use mine" : "Save"),
        h(
          "button.btn.ghost",
          { onclick: () => session.discard(subject) },
          line ? "Keep theirs" : "Discard",
        ),
      ),
    );
  }

  const update = () => refill(element, session.stranded, () => session.stranded.map(card));
  session.addEventListener("change", update);
  update();
  return element;
}
