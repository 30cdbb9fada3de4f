// Enrolling. The stored voice and its model stay in use until the new ones are saved, which needs an unlocked app.
import { Core, downloadModel } from "./core.js";
import { gatherTakes } from "./listening.js";
import { admit } from "./recovery.js";
import { canCheckVoice, choosePrivately, load, requireUnlocked, session } from "./session.js";
import { stillHere, voiceLockout, withMicrophone } from "./session.js";
import settings from "./settings.js";
import { changeOwner } from "./storage.js";
import { show } from "./view.js";

const ENROLLING = "edge-spkr enrolling"; // in sessionStorage, so that a reload can say what it cut short
let draft = null; // an enrolment that has begun. It outlasts noise, a mute, a call and the app locking

function setDraft(enrolment) {
  draft = enrolment;
  if (draft) sessionStorage.setItem(ENROLLING, "1");
  else sessionStorage.removeItem(ENROLLING);
}

export function takeCutShortNews() {
  const wasEnrolling = sessionStorage.getItem(ENROLLING);
  setDraft(null);
  return wasEnrolling ? { text: "The app was closed during an enrolment, so nothing was changed." } : {};
}

export const dropDraft = () => setDraft(null);

export function modeActions() {
  const verb = draft ? "Start over with" : "Use";
  return { [`${verb} a passphrase`]: () => begin("phrase"), [`${verb} prompted digits`]: () => begin("challenge") };
}

export function enrolmentActions() {
  if (draft)
    return { [`Carry on from take ${Math.min(draft.progress().takes + 1, draft.progress().takes_wanted)}`]: carryOn };
  return canCheckVoice() ? { "Add takes": () => begin(session.mode, session.owner.profile) } : {};
}

export async function enrolAgain() {
  const text = "The present voice and recovery code work until the new voice is saved. Then you get a new code.";
  const actions = { ...modeActions(), Back: () => ({}) };
  const work = await choosePrivately({ state: "idle", title: "Enrol again", text, actions });
  return work();
}

async function begin(mode, extended = null) {
  const model = extended ? session.owner.model : await downloadModel();
  const core = await Core.load(model);
  if (extended) core.openProfile(extended);
  setDraft({ ...core.enrolment(mode, Boolean(extended)), model, isAddition: Boolean(extended) });
  return carryOn();
}

function listen(microphone) {
  const actions = { Stop: () => microphone.close() };
  return gatherTakes(draft, microphone, (request) => show({ state: "listening", ...request, actions, plain: true }));
}

function paused(error) {
  const why = error.name === "AbortError" ? "" : error.message;
  if (!draft.progress().takes) {
    setDraft(null);
    throw error;
  }
  const way = session.owner && !session.unlocked ? "Unlock to carry on." : "Carry on when you are ready.";
  return { state: "retry", title: "Paused", text: `${why} The takes so far are kept. ${way}`.trim() };
}

async function carryOn() {
  if (session.owner) requireUnlocked();
  const check = stillHere();
  try {
    await withMicrophone(listen);
    check();
  } catch (error) {
    return paused(error);
  }
  const { finish, progress, model, isAddition } = draft;
  setDraft(null);
  const profile = finish();
  if (!profile) {
    const why = settings.advice[progress().reason].replace("This take", "One take");
    return { state: "retry", title: "Nothing was saved", text: isAddition ? `${why} Try “Enrol again”.` : why };
  }
  await changeOwner((now) => {
    if (now && !session.unlocked) throw new Error("A voice is already set up. Unlock to replace it.");
    if (isAddition) return { ...now, profile, model };
    // The new voice may be another person's, so the old codes go with the old voice.
    return { profile, model, hadCode: Boolean(now?.codes?.length), isNotLearning: now?.isNotLearning };
  }).finally(load);
  if (!isAddition) await voiceLockout.clear();
  navigator.storage?.persist?.();
  return admit(check, { title: isAddition ? "The takes were added" : "Your voice is set up" });
}
