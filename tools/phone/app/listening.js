// A visit and an enrolment at the microphone. The core decides everything; this only asks and listens.
import settings from "./settings.js";

// `heard` gathers the results and the prompts, so that the caller can settle the lockout however this ends.
export async function hearVisit(core, mode, microphone, ask, heard) {
  core.beginVisit();
  for (let preamble = ""; ;) {
    let prompt = "";
    while (mode === "challenge" && heard.prompts.includes((prompt = core.drawPrompt())));
    if (prompt) heard.prompts.push(prompt);
    const [shownAt, shownOn] = [performance.now(), Date.now()]; // the first clock stops while a phone sleeps
    const isLate = () =>
      prompt && Math.max(performance.now() - shownAt, Date.now() - shownOn) > 1000 * settings.answerSeconds;
    const [triesLeft, attempt] = [core.wasm.tries_left(), core.attempt(microphone.rate, prompt)];
    ask(prompt, preamble);
    await microphone.listen((samples) => attempt.push(samples) || isLate());
    const result = { ...attempt.finish(), ...(isLate() && { verdict: "retry", reason: "prompt_expired" }) };
    heard.results.push(result);
    const nobodySpoke = core.wasm.tries_left() === triesLeft;
    if (nobodySpoke || !core.wasm.tries_left() || settings.finalReasons.includes(result.reason))
      return heard.results.findLast((each) => each.isGuess) ?? result;
    preamble = `${result.verdict === "retry" ? settings.advice[result.reason] : ""} ${settings.onceMore}`.trim();
  }
}

function adviceOn({ reason, kept }, mode) {
  if (kept && reason !== "match") return settings.droppedTake;
  return mode === "phrase" && reason === "too_short" ? settings.shortPhrase : settings.advice[reason];
}

// It goes on from wherever the enrolment stands. Returns the profile.
export async function gatherTakes(enrolment, microphone, ask) {
  const { mode } = enrolment;
  for (let progress = enrolment.progress(); progress.percent < 100; progress = enrolment.endTake()) {
    if (progress.gave_up) throw new Error(adviceOn(progress, mode));
    const digits = mode === "challenge" ? String(progress.nextDigit) : "";
    const [title, count] = [
      settings.takeRequests[mode][+(progress.percent > 0)],
      `Take ${progress.takes + 1} of ${progress.takes_wanted}`,
    ];
    ask({ title, text: adviceOn(progress, mode), digits, percent: progress.percent, count });
    enrolment.beginTake(microphone.rate, digits);
    await microphone.listen(enrolment.push);
  }
  const profile = enrolment.finish();
  if (!profile) throw new Error(settings.advice[enrolment.progress().reason].replace("This take", "One take"));
  return profile;
}
