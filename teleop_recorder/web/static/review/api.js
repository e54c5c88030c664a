// Requests to the server. A failure is an Error whose message can be shown as it is.

import { $ } from "../common/dom.js";

export const episodeUrl = (id, rest = "") => `api/episodes/${encodeURIComponent(id)}${rest}`;

export const getJson = async (url, signal) => (await request(url, { signal })).json();

export const getBytes = async (url, signal) => (await request(url, { signal })).arrayBuffer();

export async function post(url, body) {
  const headers = { "Content-Type": "application/json" };
  return (await request(url, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** Calls `work` after each wait of `ms()`, while the page is visible and until `signal`. */
export async function poll(work, ms, signal) {
  while (!signal.aborted) {
    await sleep(ms());
    // The next turn tries again, and `request` has shown a lost connection.
    if (!signal.aborted && !document.hidden) await work().catch(unlessRequest);
  }
}

export const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));

/** Lets a failed or abandoned request pass, and no other error. */
export function unlessRequest(error) {
  if (error.status === undefined && error.name !== "AbortError") throw error;
}

async function request(url, options) {
  let response;
  try {
    response = await fetch(url, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    $("#offline").hidden = false;
    throw Object.assign(new Error("the server did not answer"), { status: 0 });
  }
  $("#offline").hidden = true;
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  const error = new Error(body.error ?? `the server failed (${response.status})`);
  throw Object.assign(error, { status: response.status, body });
}
