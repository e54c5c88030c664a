// What every page knows: the campaign's choices, and who is reviewing.

import { $, fill, h } from "../common/dom.js";
import { getJson } from "./api.js";
import { ask } from "./dialogs.js";

export const room = { reviewer: "" };

/** A browser may refuse storage; what is kept then lasts as long as the page. */
const unstored = new Map();

export function recall(key) {
  try {
    return unstored.get(key) ?? JSON.parse(localStorage.getItem(`review ${room.key} ${key}`));
  } catch {
    return null;
  }
}

export function remember(key, value) {
  unstored.delete(key);
  try {
    if (value == null) localStorage.removeItem(`review ${room.key} ${key}`);
    else localStorage.setItem(`review ${room.key} ${key}`, JSON.stringify(value));
  } catch {
    unstored.set(key, value);
  }
}

export async function enterRoom() {
  Object.assign(room, await getJson("api/room"));
  // A browser's own choice stands until the server is started for somebody else.
  const chosen = recall("reviewer");
  room.reviewer = chosen?.over === room.given_reviewer ? chosen.id : room.given_reviewer;
  fill($("#campaign"), room.name);
  showReviewer();
}

export async function chooseReviewer() {
  const check = async ([id]) => (await getJson(`api/reviewer?${new URLSearchParams({ id })}`)).id;
  const field = { label: "Reviewer id", value: room.reviewer, required: true, placeholder: "rev1" };
  const note = "A pseudonym. It is stored with each annotation that you make.";
  const id = await ask("Who is reviewing?", [field], { action: "Continue", note, check });
  if (!id) return false;
  room.reviewer = id;
  remember("reviewer", { id, over: room.given_reviewer });
  showReviewer();
  return true;
}

function showReviewer() {
  fill($("#reviewer"), h("span.muted", "Reviewer"), room.reviewer || "not set");
}
