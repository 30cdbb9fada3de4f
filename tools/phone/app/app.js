// The screens, and what leads from one to the next.
import { Core, downloadModel } from "./core.js";
import { Microphone } from "./microphone.js";
import settings from "./settings.js";
import { loadOwner, lockout, saveOwner } from "./storage.js";

const $ = (id) => document.getElementById(id);
let core, mode, microphone, countdown;

function show(state, title, { text = "", digits = "", buttons = [], result = null } = {}) {
  clearTimeout(countdown);
  document.body.dataset.state = state;
  $("title").textContent = title;
  $("text").textContent = text;
  $("digits").textContent = [...digits].join(" ");
  $("countdown").textContent = "";
  $("level").hidden = state !== "listening";
  $("progress").hidden = true;
  $("figures").hidden = !result;
  if (result) {
    $("verdict").textContent = result.verdict;
    $("score").textContent = `${result.score.toFixed(1)} (threshold ${result.threshold.toFixed(1)})`;
    $("words").textContent = `${result.wordScore.toFixed(1)} (threshold ${result.wordThreshold.toFixed(1)})`;
    $("latency").textContent = `${result.latencyMs.toFixed(1)} ms`;
  }
  for (const button of document.querySelectorAll("nav button")) button.hidden = !buttons.includes(button.id);
  $(buttons[0])?.focus();
}

async function showHome(state = "idle", title = null, details = {}) {
  if (!mode) {
    const text = "Teach this phone your voice. Nothing that you say leaves it.";
    return show(state, title ?? "Set up voice unlock", {
      text,
      ...details,
      buttons: ["enrol-phrase", "enrol-challenge"],
    });
  }
  if (!core.wasm.profile_is_covered())
    return show("retry", "Set up your voice again", { text: settings.notes.enrol_again, buttons: ["delete"] });
  const secondsLeft = await lockout.secondsLeft();
  if (!secondsLeft) {
    const text = mode === "phrase" ? "Tap, then say your passphrase." : "Tap, then read out the five digits.";
    return show(state, title ?? "Locked", { text, ...details, buttons: ["unlock", "delete"] });
  }
  show("reject", "Too many attempts", { text: "Wait for the countdown, with the app open.", buttons: ["delete"] });
  const tick = async (left) => {
    if (!left) return showHome();
    $("countdown").textContent = `${left} s`;
    countdown = setTimeout(
      () => guarded(async () => (await lockout.serve(core, left, 1), tick(await lockout.secondsLeft()))),
      1000,
    );
  };
  tick(secondsLeft);
}

async function withMicrophone(core, work) {
  show("idle", "Starting the microphone");
  microphone = await Microphone.open(core, (level) => ($("level").value = level));
  try {
    return await work();
  } finally {
    microphone.close();
  }
}

async function enrol(chosenMode) {
  // The stored voice and its model stay in use until the new ones are saved.
  const newest = await Core.load(await downloadModel());
  const enrolment = newest.enrolment(chosenMode);
  await withMicrophone(newest, async () => {
    for (let advice = "", badTakes = 0; enrolment.progress().percent < 100;) {
      const { percent, nextDigit } = enrolment.progress();
      const digit = chosenMode === "challenge" ? String(nextDigit) : "";
      const title = digit ? "Say this digit" : percent ? "Say it again" : "Say your passphrase";
      const hint = digit
        ? "Each digit comes three times. Any language works."
        : "Three or more words, in any language, three times.";
      show("listening", title, { text: advice || hint, digits: digit, buttons: ["cancel"] });
      Object.assign($("progress"), { hidden: false, value: percent });
      enrolment.beginTake(microphone.rate, digit);
      const spoke = await microphone.utterance(enrolment.push, settings.takes[chosenMode]);
      advice = settings.advice[spoke ? enrolment.endTake().reason : "no_speech"];
      badTakes = advice ? badTakes + 1 : 0;
      if (badTakes === settings.mostBadTakes) throw new Error(advice);
    }
  });
  const profile = enrolment.finish();
  if (!profile)
    return showHome("retry", "Please start again", {
      text: settings.advice[enrolment.progress().reason].replace("This take", "One take"),
    });
  await saveOwner({ profile, model: newest.model });
  core = newest;
  await lockout.clear();
  navigator.storage?.persist?.();
  mode = core.openProfile(profile);
  await showHome("idle", "Your voice is set up");
}

function freshPrompt() {
  const digits = new Set(); // no digit twice, as in the runtime
  while (digits.size < 5) {
    const [byte] = crypto.getRandomValues(new Uint8Array(1));
    if (byte < 250) digits.add(byte % 10);
  }
  return [...digits].join("");
}

async function unlock() {
  const result = await withMicrophone(core, async () => {
    if (!(await lockout.countAttempt(core))) return null;
    const prompt = mode === "challenge" ? freshPrompt() : "";
    const [shownAt, shownOn] = [performance.now(), Date.now()]; // the first clock stops while a phone sleeps
    show("listening", prompt ? "Read out these digits" : "Say your passphrase", {
      digits: prompt,
      buttons: ["cancel"],
    });
    const attempt = core.attempt(microphone.rate, prompt);
    await microphone.utterance(attempt.push, settings.attempt);
    const late = prompt && Math.max(performance.now() - shownAt, Date.now() - shownOn) > 1000 * settings.promptSeconds;
    const found = attempt.finish();
    return late ? { ...found, verdict: "retry", reason: "prompt_expired" } : found;
  });
  if (result?.verdict === "accept") {
    await lockout.clear();
    return show("accept", "Unlocked", {
      text: `This is the demo's private screen. ${core.isNewest ? "" : settings.notes.old_model}`,
      buttons: ["lock", ...(core.isNewest ? [] : ["enrol-again"]), "delete"],
      result,
    });
  }
  if (!result) return showHome();
  await showHome(result.verdict, result.verdict === "retry" ? "Try again" : "Not recognised", {
    text: settings.advice[result.reason],
    result,
  });
}

async function forget() {
  if (!confirm("Delete your voice from this phone?")) return;
  await saveOwner(null);
  await start();
}

async function start() {
  mode = core = null;
  const owner = await loadOwner();
  core = await Core.load(owner?.model ?? (await downloadModel()));
  mode = owner && core.openProfile(owner.profile);
  await showHome();
}

async function guarded(action) {
  try {
    await action();
  } catch (error) {
    if (error.name === "AbortError") return showHome();
    await showHome("retry", "That did not work", { text: error.message });
  }
}

if (!window.isSecureContext) {
  show("retry", "This page needs HTTPS", {
    text: "Browsers give the microphone only to pages served over HTTPS, or from localhost.",
  });
} else {
  const actions = {
    "enrol-phrase": () => enrol("phrase"),
    "enrol-challenge": () => enrol("challenge"),
    "enrol-again": () => enrol(mode),
    unlock,
    lock: showHome,
    delete: forget,
  };
  for (const [id, action] of Object.entries(actions)) $(id).onclick = () => guarded(action);
  $("cancel").onclick = () => microphone.close();
  document.addEventListener("visibilitychange", () => document.hidden && microphone?.close());
  navigator.serviceWorker?.register("offline.js");
  start().catch((error) => show("retry", "The app could not start", { text: error.message, buttons: ["delete"] }));
}
