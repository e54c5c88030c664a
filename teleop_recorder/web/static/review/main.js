// Chooses the page from the address.

import { $, fill } from "../common/dom.js";
import { episodePage } from "./episode/page.js";
import { bindKeys, showKeys } from "./keys.js";
import { campaignPage } from "./pages/campaign.js";
import { comparePage } from "./pages/compare.js";
import { listPage } from "./pages/list.js";
import { chooseReviewer, enterRoom, room } from "./room.js";
import { notice } from "./widgets.js";

const PAGES = {
  queue: listPage,
  episodes: listPage,
  episode: episodePage,
  compare: comparePage,
  campaign: campaignPage,
};
let leaving = new AbortController();

async function route() {
  // Leaving a field saves it.
  document.activeElement?.blur();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  const [path, query] = location.hash.slice(2).split("?");
  const [asked, ...ids] = path.split("/");
  const name = Object.hasOwn(PAGES, asked) ? asked : room.reviewer ? "queue" : "episodes";
  for (const link of document.querySelectorAll(".top nav a")) {
    link.ariaCurrent = link.hash === `#/${name}` ? "page" : null;
  }
  const root = fill($("#page"));
  document.title = `${room.name} · Review`;
  try {
    const params = new URLSearchParams(query);
    await PAGES[name]({ root, name, ids: ids.map(decodeURIComponent), params, signal });
  } catch (error) {
    if (signal.aborted) return;
    fill(root, notice("This cannot be shown", error.message));
    if (error.status === undefined && !(error instanceof URIError)) throw error;
  }
}

const changeReviewer = async () => (await chooseReviewer()) && route();
const goTo = (page) => () => (location.hash = `#/${page}`);

$("#help").addEventListener("click", showKeys);
$("#reviewer").addEventListener("click", changeReviewer);
bindKeys({
  Everywhere: [
    [["g q"], "Go to the queue", goTo("queue")],
    [["g e"], "Go to the episodes", goTo("episodes")],
    [["g c"], "Go to the campaign", goTo("campaign")],
    [["g r"], "Change the reviewer", changeReviewer],
    [["?"], "Show these keys", showKeys],
  ],
});

try {
  await enterRoom();
  addEventListener("hashchange", route);
  route();
  if (!room.reviewer) changeReviewer();
} catch (error) {
  fill($("#page"), notice("The campaign cannot be opened", error.message));
}
