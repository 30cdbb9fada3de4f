// The home screens. Each button begins a piece of work, which returns the news to show at home afterwards.
import { dropDraft, enrolAgain, enrolmentActions, modeActions, takeCutShortNews } from "./enrolling.js";
import { learningActions } from "./learning.js";
import { serveTime } from "./lockout.js";
import { recover, replaceCode } from "./recovery.js";
import { restartActions, restartHistory, restartWarning } from "./restart.js";
import { amend, canCheckVoice, choosePrivately, codeLockout, load, requireUnlocked } from "./session.js";
import { session, voiceLockout } from "./session.js";
import settings from "./settings.js";
import { changeOwner } from "./storage.js";
import { unlock } from "./unlocking.js";
import { watchForUpdates } from "./updates.js";
import { choose, interrupt, show, showHistory } from "./view.js";

const INSTALL_FIRST =
  "On an iPhone, first add this page to the Home Screen and open it there. The installed app has storage of its own, and Safari erases a site's after a week without a visit.";

const nothing = () => ({});

function setUpScreen() {
  const welcome = "Teach this phone your voice. Nothing that you say leaves it.";
  const text = navigator.standalone === false ? INSTALL_FIRST : welcome;
  return { state: "idle", title: "Set up voice unlock", text, actions: { ...enrolmentActions(), ...modeActions() } };
}

function unlockedScreen() {
  const note = session.mode && !session.core.isNewest ? settings.notes.old_model : "";
  const actions = { "Lock again": lock, ...enrolmentActions(), "Enrol again": enrolAgain, Settings: openSettings };
  return { state: "accept", title: "Unlocked", text: `This is the demo's private screen. ${note}`, actions };
}

async function lockedScreen(news) {
  const hasCode = Boolean(session.owner.codes?.length);
  const others = { ...(hasCode && { "Use the recovery code": recover }), ...restartActions() };
  const screen = { warning: restartWarning(), actions: others };
  if (!canCheckVoice()) {
    const why = session.mode ? "An earlier version saved it in a way that cannot be judged safely." : "It is damaged.";
    const way = hasCode ? "Use the recovery code." : "You have no recovery code, so you can only start again.";
    return { ...screen, state: "retry", title: "Your voice cannot be checked", text: `${why} ${way}` };
  }
  if (await voiceLockout.secondsLeft()) {
    const text = hasCode ? "Use the recovery code, or wait with the app open." : "Wait, with the app open.";
    const title = (await voiceLockout.isBesieged()) ? "Voice unlock is stopped" : "Too many attempts";
    return { ...screen, state: "reject", title, text, plain: true, wait: voiceLockout };
  }
  const text = session.mode === "phrase" ? "Tap, then say your passphrase." : "Tap, then read out the five digits.";
  return { ...screen, state: "idle", title: "Locked", text, ...news, actions: { Unlock: unlock, ...others } };
}

async function homeScreen(news) {
  showHistory(await restartHistory());
  if (!session.owner) return { ...setUpScreen(), ...news };
  if (session.unlocked) return { ...unlockedScreen(), ...news };
  return lockedScreen(news.isPrivate ? {} : news);
}

function lock() {
  session.unlocked = false;
}

async function openSettings() {
  const text = "Learning improves your profile from each unlock. It keeps no audio.";
  const actions = {
    Back: nothing,
    ...learningActions(),
    "New recovery code": replaceCode,
    "Delete my voice": deleteVoice,
  };
  const work = await choosePrivately({ state: "idle", title: "Settings", text, actions });
  return work();
}

async function deleteVoice() {
  const text = "Anyone can then set this app up.";
  const actions = { Back: false, Delete: true };
  if (!(await choosePrivately({ state: "retry", title: "Delete your voice?", text, actions }))) return;
  requireUnlocked();
  await changeOwner(() => undefined);
  dropDraft();
  lock();
  await load();
}

function leave() {
  session.absences++;
  session.microphone?.close();
  if (!session.unlocked) return;
  lock();
  interrupt();
  show({ state: "idle", title: "Locked" }); // at once, before the phone takes its picture of the app
}

async function run() {
  await load();
  serveTime([voiceLockout, codeLockout]);
  watchForUpdates(); // only now, so that the service worker finds the model in the browser's cache
  document.addEventListener("visibilitychange", () => document.hidden && leave());
  addEventListener("pagehide", leave);
  for (let news = takeCutShortNews(); ;) {
    const screen = await homeScreen(news);
    try {
      const work = await choose({ ...screen, isHome: true });
      news = (await work?.()) ?? {};
    } catch (error) {
      news = error.name === "AbortError" ? {} : { state: "retry", title: "That did not work", text: error.message };
    }
  }
}

async function cannotStart(error) {
  const actions = { "Try again": true };
  await choose({ state: "retry", title: "The app could not start", text: error.message, actions });
  location.reload();
}

if (window.isSecureContext) {
  run().catch(cannotStart);
} else {
  const text = "Browsers give the microphone only to pages served over HTTPS, or from localhost.";
  show({ state: "retry", title: "This page needs HTTPS", text });
}
