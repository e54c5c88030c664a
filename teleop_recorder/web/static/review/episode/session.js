// One reviewer's work on one episode: its labels, and edits on their way. Event: `change`.

import { h } from "../../common/dom.js";
import { episodeUrl, getJson, poll, post, unlessRequest } from "../api.js";
import { toast } from "../dialogs.js";
import { failureEdit, trimEdit, trimOf } from "../player/lanes.js";
import { chooseReviewer, recall, remember, room } from "../room.js";
import { episodeHash } from "../widgets.js";

const CHECKING_MS = 400;
const WATCHING_MS = 3000;
const CONFLICT = 409;
/** The annotations that this page has made. */
const ours = new Set();

/** Edits with the same subject replace each other. What is new has no key yet, only its time. */
export function subjectOf(edit) {
  const which = edit.segment ?? edit.failure ?? edit.target ?? edit.at_ns ?? "";
  return [edit.kind, which, edit.criterion ?? "", edit.other ?? ""].join(" ");
}

const isWorded = (edit) => "text" in edit || "instruction" in edit;

/** For an edit that sets two times at once: the one that would leave both as they are. */
function unchanged(edit, doc) {
  if (edit.kind === "trim") return trimEdit(doc, ...trimOf(doc));
  const failure = edit.kind === "failure" && doc.failures.find((each) => each.key === edit.failure);
  return failure ? failureEdit(failure) : null;
}

/** An episode whose operator withdraws does not stay on the screen. */
function leaveIfGone(error) {
  if (error.status === 404) dispatchEvent(new HashChangeEvent("hashchange"));
  throw error;
}

export class Session extends EventTarget {
  report = { gate: null, open_by: [] };
  #findings = [];
  #sending = Promise.resolve();
  /** The subjects that are being typed or sent, and so need no warning. */
  #active = new Set();

  static async open(id, signal) {
    return new Session(await getJson(episodeUrl(id), signal), signal);
  }

  constructor(doc, signal) {
    super();
    this.signal = signal;
    this.doc = { ...doc, findings: [] };
    this.reviewer = room.reviewer;
    this.#askGate().catch(unlessRequest);
    let asked = performance.now();
    const turn = async () => {
      const due = performance.now() - asked > WATCHING_MS;
      if (due) asked = performance.now();
      if (due) this.#take(await getJson(episodeUrl(doc.id), signal).catch(leaveIfGone));
      if (due || this.checking) await this.#askGate();
    };
    poll(turn, () => CHECKING_MS, signal);
  }

  get checking() {
    return this.report.revision !== this.doc.revision || !(this.report.gate || this.report.problem);
  }

  /** By subject: { edit, seen, error?, theirs? }. They outlast the page. */
  get unsaved() {
    return recall(this.#store) ?? {};
  }

  /** Those that will stay unsaved until the reviewer acts. */
  get stranded() {
    return Object.entries(this.unsaved).filter(([subject]) => !this.#active.has(subject));
  }

  /** Text as it is typed. `seen` is the revision whose text the reviewer began from. */
  draft(edit, seen) {
    const subject = subjectOf(edit);
    this.#active.add(subject);
    this.#keep(subject, { edit, seen: this.unsaved[subject]?.seen ?? seen });
  }

  discard(subject) {
    this.#keep(subject, undefined);
    this.#changed();
  }

  /** Gives the new annotation's id, or null if it was not stored. Edits go one at a time. */
  submit(edit, seen = this.doc.revision) {
    const subject = subjectOf(edit);
    this.#active.add(subject);
    if (isWorded(edit)) this.#keep(subject, { edit, seen });
    const send = () => this.#send(...this.#onTopOfUnsaved(edit, seen, subject), subject);
    return (this.#sending = this.#sending.then(send));
  }

  /** Resolves once `doc` has every edit made so far. */
  get settled() {
    return this.#sending;
  }

  /** Moving one end of a trim or a failure must not take back the unsaved move of its other end. */
  #onTopOfUnsaved(edit, seen, subject) {
    const [earlier, stored] = [this.unsaved[subject], unchanged(edit, this.doc)];
    if (!earlier || earlier.theirs || !stored) return [edit, seen];
    const moved = Object.keys(stored).filter((name) => edit[name] !== stored[name]);
    if (moved.length !== 1) return [edit, seen];
    return [{ ...earlier.edit, [moved[0]]: edit[moved[0]] }, Math.min(seen, earlier.seen)];
  }

  async #send(edit, seen, subject) {
    // Words are kept as they are typed, so may be newer. Any other edit is kept in its turn.
    const isCurrent = () =>
      !isWorded(edit) ||
      JSON.stringify(this.unsaved[subject]?.edit ?? edit) === JSON.stringify(edit);
    try {
      if (!this.reviewer && (await chooseReviewer())) this.reviewer = room.reviewer;
      if (!this.reviewer) throw Object.assign(new Error("no reviewer is set"), { status: 0 });
      while (ours.has(this.doc.history[seen]?.id)) seen += 1;
      const body = { author: this.reviewer, seen, edit };
      const { id, doc } = await post(episodeUrl(this.doc.id, "/annotations"), body);
      ours.add(id);
      if (isCurrent()) this.#keep(subject, undefined);
      this.#take(doc);
      return id;
    } catch (error) {
      unlessRequest(error);
      this.#strand(edit, seen, subject, error, isCurrent());
      return null;
    } finally {
      if (isCurrent()) this.#active.delete(subject);
      this.#changed();
    }
  }

  #strand(edit, seen, subject, error, isCurrent) {
    const theirs = error.status === CONFLICT ? error.body.theirs : undefined;
    if (theirs) this.#take(error.body.doc);
    // An edit that is simply not allowed, and holds no typing, is not worth another try.
    const kept = error.status !== 400 || edit.text || edit.instruction;
    if (kept && isCurrent) this.#keep(subject, { edit, seen, theirs, error: error.message });
    else if (isCurrent && isWorded(edit)) this.#keep(subject, undefined);
    if (kept && !this.signal.aborted) return;
    const link = this.signal.aborted && h("a", { href: episodeHash(this.doc.id) }, "Open it");
    toast([`Not saved: ${error.message}. `, link], "bad");
  }

  async #askGate() {
    const who = new URLSearchParams({ reviewer: this.reviewer });
    const report = await getJson(episodeUrl(this.doc.id, `/report?${who}`), this.signal);
    if (JSON.stringify(report) === JSON.stringify(this.report)) return;
    this.report = report;
    // While an edit is being checked, the findings from before it stay in view.
    this.#findings = report.findings ?? this.#findings;
    this.doc = { ...this.doc, findings: this.#findings };
    this.#changed();
  }

  #take(doc) {
    const { revision, film } = this.doc;
    if (doc.revision < revision || (doc.revision === revision && doc.film === film)) return;
    this.doc = { ...doc, findings: this.#findings };
    this.#changed();
  }

  get #store() {
    return `unsaved ${this.doc.id} ${this.reviewer}`;
  }

  #keep(subject, value) {
    const all = { ...this.unsaved, [subject]: value };
    if (!value) delete all[subject];
    remember(this.#store, Object.keys(all).length ? all : null);
  }

  #changed() {
    if (!this.signal.aborted) this.dispatchEvent(new Event("change"));
  }
}
