// Keys and on-screen pedals. The page only says what is down and since when; the server decides
// what is a tap and what is a hold.

import { $, fill, h, isTyping, setText } from "../common/dom.js";

const REPEAT_MS = 50;
const STALLED_MS = 250;
const PEDALS = ["advance", "fail", "undo", "solo"];

export class Buttons {
  #send; #onType; #keys = {}; #typeKey; #down = new Map(); #pedals = {}; #timer;

  constructor(send, onType) {
    this.#send = send;
    this.#onType = onType;
    fill($("#pedals"), PEDALS.map((binding) => (this.#pedals[binding] = this.#pedal(binding))));
    // On the way down, and again with the click, which is all that a keyboard gives.
    $("#stop").addEventListener("pointerdown", () => this.tap("stop"));
    $("#stop").addEventListener("click", (event) => event.detail || this.tap("stop"));
    addEventListener("keydown", (event) => this.#keyDown(event), true);
    addEventListener("keyup", (event) => this.#keyUp(event), true);
    addEventListener("blur", () => this.drop());
    document.addEventListener("visibilitychange", () => this.drop());
  }

  configure(rig) {
    this.#keys = rig.keys;
    this.#typeKey = rig.type_key;
    this.#pedals.solo.hidden = !rig.solo;
    $("#pedals").style.setProperty("--hold", `${rig.hold_ms}ms`);
    for (const [binding, pedal] of Object.entries(this.#pedals)) {
      const keys = Object.keys(rig.keys).filter((key) => rig.keys[key] === binding);
      fill($(".keys", pedal), keys.map((key) => h("kbd", keyName(key))));
    }
  }

  /** `meanings` are what a tap and a hold of each pedal do now. */
  show(meanings, engaged) {
    for (const [binding, pedal] of Object.entries(this.#pedals)) {
      const [tap, hold] = meanings[binding] ?? [];
      const ours = hold && hold !== "engage";
      setText($(".tap", pedal), tap || "–");
      const elsewhere = hold && !engaged ? "Hold at the rig: engage" : "";
      setText($(".hold", pedal), ours ? `Hold: ${hold}` : elsewhere);
      pedal.classList.toggle("idle", !tap);
      pedal.classList.toggle("holdable", Boolean(ours));
    }
  }

  tap(binding) {
    this.#say("click", binding, "pulse", performance.now());
  }

  /** Whatever is down does nothing. */
  drop() {
    for (const button of [...this.#down.keys()]) this.#release(button, "lost", performance.now());
  }

  #pedal(binding) {
    const name = (event) => `pointer ${event.pointerId}`;
    const end = (change) => (event) => this.#release(name(event), change, event.timeStamp);
    return h(
      "button.pedal",
      {
        dataset: { binding },
        hidden: binding === "solo",
        onpointerdown: (event) => {
          if (event.button !== 0) return;
          // A touch would stay with the pedal. Sliding off it takes the press back.
          event.target.releasePointerCapture(event.pointerId);
          this.#press(name(event), binding, event.timeStamp);
        },
        onpointerup: end("up"),
        onpointerleave: end("lost"),
        onpointercancel: end("lost"),
        oncontextmenu: (event) => event.preventDefault(),
        onclick: (event) => event.detail || event.pointerType || this.tap(binding),
      },
      h("span.top", h("span.label", binding), h("span.keys")),
      h("span.tap.clip"),
      h("span.hold.clip"),
    );
  }

  #keyDown(event) {
    if (!event.key) return; // autofill
    const letter = event.key.toLowerCase();
    if ((event.ctrlKey || event.metaKey) && (letter === "s" || event.code === "KeyS")) {
      event.preventDefault();
      if (!event.repeat) this.tap("stop");
      return;
    }
    // macOS reports no release for a key that is down with Command.
    if (event.key === "Meta") this.drop();
    if (event.ctrlKey || event.metaKey || event.altKey || isTyping(event)) return;
    if (event.repeat && letter === "enter") event.preventDefault(); // it would click again and again
    // By Shift alone, so that Caps Lock neither silences a pedal nor turns `d` into discard.
    const key = { enter: "\n", tab: "\t" }[letter] ?? (event.shiftKey ? letter.toUpperCase() : letter);
    const binding = Object.hasOwn(this.#keys, key) ? this.#keys[key] : null;
    if ($("#dialog").open && binding !== "stop") return;
    const answer = /^[1-9]$/.test(key) && $(`#answers [aria-keyshortcuts="${key}"]`);
    if (!binding && !answer && key !== this.#typeKey) return;
    event.preventDefault();
    if (event.repeat) return;
    if (binding === "stop") this.tap("stop");
    else if (binding) this.#press(`key ${event.code}`, binding, event.timeStamp);
    else if (answer) answer.click();
    else this.#onType();
  }

  #keyUp(event) {
    // Space would also click whatever has the focus.
    if (this.#release(`key ${event.code}`, "up", event.timeStamp)) event.preventDefault();
  }

  #press(button, binding, at) {
    this.#release(button, "lost", at);
    if (!this.#say(button, binding, "down", at)) return;
    this.#down.set(button, binding);
    this.#changed();
  }

  #release(button, change, at) {
    const binding = this.#down.get(button);
    if (!this.#down.delete(button)) return false;
    this.#say(button, binding, change, at);
    this.#changed();
    return true;
  }

  #changed() {
    const down = [...this.#down.values()];
    for (const [binding, pedal] of Object.entries(this.#pedals)) {
      pedal.classList.toggle("down", down.includes(binding));
    }
    clearInterval(this.#timer);
    if (!down.length) return;
    let last = performance.now();
    this.#timer = setInterval(() => {
      const stalled = performance.now() - last > STALLED_MS;
      last = performance.now();
      // A release may be waiting behind this timer, and a tap must not turn into a hold.
      if (!stalled) for (const [button, binding] of this.#down) this.#say(button, binding, "down", last);
    }, REPEAT_MS);
  }

  #say(button, binding, change, at) {
    return this.#send({ kind: "press", button, binding, change, at });
  }
}

function keyName(key) {
  const named = { " ": "Space", "\n": "Enter", "\t": "Tab" }[key];
  return named ?? (key === key.toLowerCase() ? key.toUpperCase() : `⇧${key}`);
}
