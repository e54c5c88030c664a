// The way through a list of episodes. Going back retraces it, even to one that has left the list.

import { episodeUrl, getJson, post, unlessRequest } from "../api.js";
import { toast } from "../dialogs.js";
import { room } from "../room.js";
import { episodeHash } from "../widgets.js";

let visited = { list: null, ids: [] };

/** The server's name for the list that an address names. */
export function listQuery(params) {
  const query = new URLSearchParams(params);
  query.delete("page");
  if (query.has("queue")) query.set("queue", room.reviewer);
  return query;
}

export function trail(id, params, signal, onPlace) {
  const query = listQuery(params);
  if (visited.list !== String(query) || !visited.ids.includes(id))
    visited = { list: String(query), ids: [id] };
  const { ids } = visited;
  const locate = (leaving) =>
    getJson(episodeUrl(id, `/place?${query}&leaving=${leaving}`), signal).catch(
      (error) => unlessRequest(error) ?? {},
    );
  const first = locate(false);
  first.then((place) => signal.aborted || onPlace(place));

  function backToList() {
    const rest = new URLSearchParams(params);
    rest.delete("queue");
    location.hash = `#/${params.has("queue") ? "queue" : "episodes"}${String(rest) && `?${rest}`}`;
  }

  /** Gives whether there was one to go to. */
  async function go(forwards) {
    const way = forwards ? "next" : "previous";
    let other = ids[ids.indexOf(id) + (forwards ? 1 : -1)];
    if (!other) {
      // A decision may have taken this one out of the list, and its place with it.
      const now = await locate(true);
      const then = await first;
      other = now.number || !then.number ? now[way] : then[way];
      if (other && ids.includes(other)) ids.splice(ids.indexOf(other), 1);
      if (other) ids[forwards ? "push" : "unshift"](other);
    }
    if (signal.aborted) return true;
    if (other) location.hash = episodeHash(other, params);
    return Boolean(other);
  }

  return {
    backToList,
    step: async (forwards) =>
      (await go(forwards)) ||
      toast(`This is the ${forwards ? "last" : "first"} in the list.`, "warn"),
    advance: async () => (await go(true)) || (params.has("queue") && backToList()),
    async readAhead() {
      const { next } = await first;
      if (next && !signal.aborted) post(episodeUrl(next, "/ahead"), {}).catch(unlessRequest);
    },
  };
}
