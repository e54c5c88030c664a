import { spaced } from "../common/words.js";

export const inEpisode = (status) => ["recording", "recovering"].includes(status?.state);

export const pairs = (conditions) =>
  Object.entries(conditions).map(([key, value]) => `${spaced(key)}: ${value}`);

/** "wrist: is silent" and "head: is silent" become "wrist, head: is silent". */
export function grouped(texts) {
  const groups = new Map();
  for (const text of texts) {
    const [, name, rest] = /^([^\s:]+)(:? .*)$/s.exec(text) ?? [text, text, ""];
    groups.set(rest || text, { rest, names: [...(groups.get(rest || text)?.names ?? []), name] });
  }
  return [...groups.values()].map(({ names, rest }) => names.join(", ") + rest);
}

export function clock(seconds) {
  const whole = Math.floor(seconds);
  return `${Math.floor(whole / 60)}:${String(whole % 60).padStart(2, "0")}`;
}

export function duration(minutes) {
  if (minutes < 120) return `${Math.floor(minutes)} min`;
  return minutes < 6000 ? `${Math.floor(minutes / 60)} h` : "over 99 h";
}
