import { $, fill, h, setText } from "../common/dom.js";
import { Buttons } from "./buttons.js";
import { showCameras } from "./cameras.js";
import { showBriefing, showHealth, showLast, showProgress } from "./cards.js";
import { connect } from "./connection.js";
import { askForInterjection, askForSetup, closeSetup } from "./dialogs.js";
import { loadSounds, play } from "./sound.js";
import { showAlerts, showDetail, showStage, stateOf } from "./stage.js";
import { inEpisode, pairs } from "./words.js";

const TOAST_MS = 5000;
const BETWEEN = ["waiting", "ready", "suggesting"];
const CUT_OFF = ["offline", "dead"];

/** The newest of everything that the server has said. */
let known = { pulse: {} };
let state, toastTimer;

const transmit = connect({
  news({ notices = [], ...news }) {
    const recorderWas = known.pulse.recorder;
    // A new connection may be to a new launch.
    known = { ...(news.rig ? {} : known), ...news, online: true };
    if (news.rig) configure(news.rig);
    show(news.rig || news.status);
    if (news.rig || news.status || news.guidance) showCampaign();
    if (news.rig || news.streams || recorderWas !== known.pulse.recorder) showHealth(known);
    for (const { sound, text } of notices) {
      play(sound);
      if (sound === "refused" && text) toast(text);
    }
  },
  lost() {
    known.online = false;
    buttons.drop();
    show();
  },
});
const buttons = new Buttons(send, () => $("#interject").click());

function send(message) {
  const sent = transmit(message);
  if (!sent && message.change !== "lost") complain("Not sent: there is no connection");
  return sent;
}

function configure(rig) {
  setText($("#campaign"), rig.campaign);
  $("#campaign").title = `Rig: ${rig.name}`;
  buttons.configure(rig);
  showCameras(rig.cameras);
  loadSounds(rig.sounds);
}

function show(changed) {
  const before = state;
  state = stateOf(known);
  showDetail(state, known.status, known.pulse);
  if (!changed && state === before) return;
  if (state !== before && CUT_OFF.includes(state)) play("alert");
  const status = CUT_OFF.includes(state) ? null : known.status;
  showStage(state, status, (binding) => buttons.tap(binding));
  showAlerts(status?.alerts ?? []);
  buttons.show(status?.buttons ?? {}, ["approaching", "tracking"].includes(status?.arms));
  setText($("#stop"), known.status?.arms ? "Stop arms" : "Stop");
  $("#setup").disabled = !BETWEEN.includes(state);
  $("#interject").disabled = !inEpisode(status);
  // An interjection's form stays, or the rest of the sentence would be typed on the pedals' keys.
  if ($("#setup").disabled) closeSetup();
}

function showCampaign() {
  const { status, guidance } = known;
  const facts = status ? [status.task, status.operator, ...pairs(status.conditions)] : [];
  fill($("#setup"), h("span.clip", facts.filter(Boolean).join("  ·  ")), h("span.change", "Change"));
  showBriefing(status);
  showLast(status, guidance);
  showProgress(status, guidance);
}

function complain(text) {
  play("refused");
  toast(text);
}

function toast(text) {
  setText($("#toast"), text);
  $("#toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").hidden = true), TOAST_MS);
}

// Browsers offer this on loopback and over HTTPS only.
function keepAwake() {
  if (!document.hidden) navigator.wakeLock?.request("screen").catch(() => {});
}

$("#setup").addEventListener("click", () => askForSetup(known.status, send, complain));
$("#interject").addEventListener("click", () => askForInterjection(send));
document.addEventListener("visibilitychange", keepAwake);
keepAwake();
show();
showCampaign();
