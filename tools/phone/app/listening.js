// A visit and an enrolment at the microphone. The core decides everything; this only asks and listens.
import settings from "./settings.js";

function answerTimer() {
  const [shownAt, shownOn] = [performance.now(), Date.now()]; // the first clock stops while a phone sleeps
  return () => Math.max(performance.now() - shownAt, Date.now() - shownOn) > 1000 * settings.answerSeconds;
}

function preamble(refused) {
  if (!refused) return "";
  return refused.verdict === "retry" ? `${settings.advice[refused.reason]} ${settings.onceMore}` : settings.onceMore;
}

// Returns whether it opened. `heard` gathers the results and counts the prompts, so that the caller can settle the
// lockout however this ends.
export async function hearVisit(core, mode, microphone, ask, heard) {
  core.beginVisit();
  for (;;) {
    const { step, prompt } = core.nextStep();
    if (step !== "ask") return step === "open";
    const digits = mode === "challenge" ? prompt : "";
    if (digits) heard.prompts++;
    const isLate = digits ? answerTimer() : () => false;
    const tries = `Try ${settings.visitTries - core.wasm.tries_left() + 1} of ${settings.visitTries}`;
    const attempt = core.attempt(microphone.rate, digits);
    ask({ digits, tries, text: preamble(heard.results.at(-1)) });
    try {
      await microphone.listen((samples) => attempt.push(samples) || isLate());
    } finally {
      // A try that is cut short still counts, or a guesser would cancel each one that did not unlock at once.
      heard.results.push(attempt.finish(isLate()));
    }
  }
}

function adviceOn({ reason, kept }, mode) {
  if (kept && reason !== "match") return settings.droppedTake;
  return mode === "phrase" && reason === "too_short" ? settings.shortPhrase : settings.advice[reason];
}

// It goes on from wherever the enrolment stands, also after a run of bad takes has stopped it.
export async function gatherTakes(enrolment, microphone, ask) {
  const { mode } = enrolment;
  let progress = enrolment.progress();
  for (let text = ""; progress.percent < 100;) {
    const digits = mode === "challenge" ? String(progress.nextDigit) : "";
    const title = settings.takeRequests[mode][progress.percent > 0 ? 1 : 0];
    const count = `Take ${progress.takes + 1} of ${progress.takes_wanted}`;
    ask({ title, text, digits, percent: progress.percent, count });
    enrolment.beginTake(microphone.rate, digits);
    await microphone.listen(enrolment.push);
    progress = enrolment.endTake();
    text = adviceOn(progress, mode);
    if (progress.gave_up && !progress.kept) throw new Error(text);
  }
}
