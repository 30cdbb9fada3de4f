// What leads from one screen to the next. The voice is replaced or deleted only while the app is unlocked.
import { Core, downloadModel } from "./core.js";
import { gatherTakes, hearVisit } from "./listening.js";
import { Microphone } from "./microphone.js";
import { hashOf, newCode } from "./recovery.js";
import settings from "./settings.js";
import { changeOwner, loadOwner, Lockout, serveTime } from "./storage.js";
import { show, showLevel } from "./view.js";

const ENROLLING = "edge-spkr enrolling"; // in sessionStorage, so that a reload can say what it cut short
const CUT_SHORT = "The recording was cut short, so nothing was changed.";
const INSTALL_FIRST =
  "On an iPhone, first add this page to the Home Screen and open it there. The installed app has storage of its own, and Safari erases a site's after a week without a visit.";
let core, owner, mode, lockout, codeLockout, microphone;
let unlocked = false;
let absences = 0; // what was begun before the app last went to the background may not end unlocked

class Abandoned extends Error {
  name = "AbortError";
}

const action =
  (work) =>
  async (...given) => {
    try {
      await work(...given);
    } catch (error) {
      const text = error.name === "AbortError" ? (sessionStorage.getItem(ENROLLING) ? CUT_SHORT : "") : error.message;
      sessionStorage.removeItem(ENROLLING);
      await home(error.name === "AbortError" ? { text } : { state: "retry", title: "That did not work", text }).catch(
        cannotStart,
      );
    }
  };

function stillHere() {
  const before = absences;
  return () => {
    if (absences !== before) throw new Abandoned();
  };
}

async function load() {
  owner = await loadOwner();
  mode = null;
  try {
    core = await Core.load(owner?.model ?? (await downloadModel()));
    mode = owner && core.openProfile(owner.profile);
  } catch (error) {
    if (!owner) throw error;
    core = await Core.load(await downloadModel()); // the stored voice is damaged, and the recovery code still works
  }
}

const choices = () => ({
  "Use a passphrase": action(() => enrol("phrase")),
  "Use prompted digits": action(() => enrol("challenge")),
});

async function home({ text = "", ...news } = {}) {
  if (!owner) {
    const welcome =
      navigator.standalone === false ? INSTALL_FIRST : "Teach this phone your voice. Nothing that you say leaves it.";
    return show({ state: "idle", title: "Set up voice unlock", text: text || welcome, ...news, actions: choices() });
  }
  if (unlocked) return showUnlocked({ text, ...news });
  const recovery = owner.codes?.length ? { "Use the recovery code": action(askForCode) } : {};
  if (!mode || !core.wasm.profile_is_covered()) {
    const way = owner.codes?.length
      ? "Use the recovery code."
      : "To start again, clear this site's data in the browser.";
    return show({
      state: "retry",
      title: "Your voice cannot be checked",
      text: `${settings.notes[mode ? "enrol_again" : "damaged"]} ${way}`,
      actions: recovery,
    });
  }
  if (await lockout.secondsLeft()) {
    const wait = { lockout, afterwards: action(home) };
    return show({
      state: "reject",
      title: "Too many attempts",
      text: "Wait, with the app open.",
      actions: recovery,
      plain: true,
      wait,
    });
  }
  text ||= mode === "phrase" ? "Tap, then say your passphrase." : "Tap, then read out the five digits.";
  show({ state: "idle", title: "Locked", text, ...news, actions: { Unlock: action(unlock), ...recovery } });
}

function showUnlocked({ text, ...news }) {
  text ||= `This is the demo's private screen. ${mode && !core.isNewest ? settings.notes.old_model : ""}`;
  const adding = mode && core.wasm.profile_is_covered() ? { "Add takes": action(() => enrol(mode, true)) } : {};
  const back = { Back: action(() => home()) };
  const actions = {
    "Lock again": action(lock),
    ...adding,
    "Enrol again": () =>
      show({
        state: "idle",
        title: "Enrol again",
        text: "Your voice stays as it is until the new one is saved.",
        actions: { ...choices(), ...back },
      }),
    "Delete my voice": () =>
      show({
        state: "retry",
        title: "Delete your voice?",
        text: "Anyone can then set this app up.",
        actions: { ...back, Delete: action(forget) },
      }),
  };
  show({ state: "accept", title: "Unlocked", text, ...news, actions });
}

function lock() {
  unlocked = false;
  return home();
}

async function withMicrophone(work) {
  const check = stillHere();
  show({ state: "idle", title: "Starting the microphone" });
  const opened = (microphone = await Microphone.open(showLevel));
  try {
    check();
    return await work(opened, { Cancel: () => opened.close() });
  } finally {
    opened.close();
  }
}

async function unlock() {
  const check = stillHere();
  const result = await withMicrophone(async (opened, actions) => {
    await load(); // another tab may have changed the voice
    if (!mode || !(await lockout.count())) return null;
    const heard = { results: [], prompts: [] };
    const ask = (digits, text) =>
      show({
        state: "listening",
        title: digits ? "Read out these digits" : "Say your passphrase",
        text,
        digits,
        actions,
        plain: true,
      });
    opened.discard();
    try {
      return await hearVisit(core, mode, opened, ask, heard);
    } finally {
      if (!heard.results.some((each) => each.isGuess)) await lockout.refund(heard.prompts.length);
    }
  });
  if (result?.verdict === "accept") return admit(check, { result });
  if (!result) return home();
  // Neither the scores nor which check failed: they would tell a stranger that the phrase was right.
  const isRetry = result.verdict === "retry";
  await home({
    state: result.verdict,
    title: isRetry ? "Try again" : "Not recognised",
    text: isRetry ? settings.advice[result.reason] : "",
  });
}

// An owner who has yet to keep a recovery code gets one now. Those shown before stay good until they keep one.
async function admit(check, news) {
  await Promise.all([lockout.clear(), codeLockout.clear()]);
  const code = !owner.hasKeptCode && newCode();
  const hash = code && (await hashOf(code));
  check();
  if (code) await amend((now) => ({ codes: [...(now.codes ?? []).slice(-4), hash] }));
  check();
  unlocked = true;
  if (!code) return home(news);
  const text = "Write it down, away from this phone. It is shown only now, and is the only way in without your voice.";
  const kept = action(async () => (await amend(() => ({ codes: [hash], hasKeptCode: true })), home(news)));
  show({ state: "idle", title: "Your recovery code", code, text, actions: { "I have written it down": kept } });
}

async function amend(fields) {
  await changeOwner((now) => now && { ...now, ...fields(now) });
  owner = await loadOwner();
}

async function askForCode(_, text = "") {
  const actions = { Back: action(() => home()) };
  if (await codeLockout.secondsLeft()) {
    const wait = { lockout: codeLockout, afterwards: action(askForCode) };
    return show({
      state: "reject",
      title: "Too many wrong codes",
      text: "Wait, with the app open.",
      actions,
      plain: true,
      wait,
    });
  }
  show({
    state: text ? "reject" : "idle",
    title: "Enter the recovery code",
    text,
    onCode: action(recover),
    actions,
    plain: true,
  });
}

async function recover(typed) {
  const check = stillHere();
  if (!(await codeLockout.count())) return askForCode();
  await load();
  if (!owner?.codes?.includes(await hashOf(typed))) return askForCode(null, "That code is wrong.");
  await amend(() => ({ hasKeptCode: false })); // it has been out of its drawer, so a new one replaces it
  await admit(check, { text: "Add takes or enrol again, so that your voice works next time." });
}

async function enrol(chosenMode, extend = false) {
  if (owner && !unlocked) throw new Abandoned();
  // The stored voice and its model stay in use until the new ones are saved.
  const enrolling = await Core.load(extend ? owner.model : await downloadModel());
  if (extend) enrolling.openProfile(owner.profile);
  await carryOn(
    enrolling.enrolment(chosenMode, extend),
    enrolling.model,
    extend ? "The takes were added" : "Your voice is set up",
  );
}

async function carryOn(enrolment, model, title) {
  const [check, before] = [stillHere(), absences];
  sessionStorage.setItem(ENROLLING, "1");
  let profile;
  try {
    profile = await withMicrophone((opened, actions) =>
      gatherTakes(enrolment, opened, (request) => show({ state: "listening", ...request, actions, plain: true })),
    );
  } catch (error) {
    if (owner || absences === before) throw error;
    // With no voice to protect yet, a call or a notification need not cost the takes so far.
    const actions = {
      "Carry on": action(() => carryOn(enrolment, model, title)),
      "Start again": action(() => (sessionStorage.removeItem(ENROLLING), home())),
    };
    return show({ state: "idle", title: "Paused", text: "The takes so far are kept.", actions });
  }
  await changeOwner((now) => {
    if (now && !unlocked) throw new Error("A voice is already set up. Unlock to replace it.");
    return { ...now, profile, model };
  }).finally(load);
  sessionStorage.removeItem(ENROLLING);
  navigator.storage?.persist?.();
  await admit(check, { title });
}

async function forget() {
  if (!unlocked) throw new Abandoned();
  await changeOwner(() => undefined);
  await load();
  await lock();
}

function leave() {
  const wasListening = microphone && !microphone.closed;
  absences++;
  microphone?.close();
  if (!unlocked) return;
  unlocked = false;
  show({ state: "idle", title: "Locked" }); // at once, before the phone takes its picture of the app
  if (!wasListening) action(home)();
}

function cannotStart(error) {
  show({
    state: "retry",
    title: "The app could not start",
    text: error.message,
    actions: { "Try again": () => location.reload() },
  });
}

async function start() {
  await load();
  [lockout, codeLockout] = ["lockout", "code lockout"].map((key) => new Lockout(key, core));
  serveTime([lockout, codeLockout]);
  document.addEventListener("visibilitychange", () => document.hidden && leave());
  addEventListener("pagehide", leave);
  const text = sessionStorage.getItem(ENROLLING) ? CUT_SHORT : "";
  sessionStorage.removeItem(ENROLLING);
  await home({ text });
}

if (window.isSecureContext) {
  navigator.serviceWorker?.register("offline.js").catch(() => null); // it is tried again at the next start
  start().catch(cannotStart);
} else {
  const text = "Browsers give the microphone only to pages served over HTTPS, or from localhost.";
  show({ state: "retry", title: "This page needs HTTPS", text });
}
