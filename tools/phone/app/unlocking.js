// Unlocking by voice.
import { hearVisit } from "./listening.js";
import { admit } from "./recovery.js";
import { canCheckVoice, load, session, stillHere, voiceLockout, withMicrophone } from "./session.js";
import settings from "./settings.js";
import { show } from "./view.js";

const STRICTER = "An update made the check stricter, and a voice that an earlier version saved may no longer pass.";

function settle(outcome, { results, prompts }) {
  const scores = results.filter((each) => each.isGuess).map((each) => each.score);
  if (outcome?.verdict === "accept") return voiceLockout.opened();
  return scores.length ? voiceLockout.refused(Math.max(...scores)) : voiceLockout.refund(prompts.length);
}

// Returns the visit's outcome, or null if none may begin.
async function countedVisit(microphone) {
  await load(); // another tab may have changed the voice
  if (!canCheckVoice() || !(await voiceLockout.count())) return null;
  const heard = { results: [], prompts: [] };
  const ask = (request) =>
    show({
      state: "listening",
      title: request.digits ? "Read out these digits" : "Say your passphrase",
      ...request,
      actions: { Cancel: () => microphone.close() },
      plain: true,
    });
  microphone.discard();
  let outcome;
  try {
    outcome = await hearVisit(session.core, session.mode, microphone, ask, heard);
    return outcome;
  } finally {
    await settle(outcome, heard);
  }
}

// Neither the scores nor which check failed: they would tell a stranger that the phrase was right.
function refusal({ verdict, reason }) {
  const way = session.owner.codes?.length ? "Or use the recovery code." : "If it never works, start again.";
  if (verdict === "retry") return { state: verdict, title: "Try again", text: `${settings.advice[reason]} ${way}` };
  const why = session.core.isNewest ? "" : STRICTER;
  return { state: verdict, title: "Not recognised", text: `${why} Try again, somewhere quiet. ${way}`.trim() };
}

export async function unlock() {
  const check = stillHere();
  const result = await withMicrophone(countedVisit);
  if (!result) return {};
  if (result.verdict !== "accept") return refusal(result);
  return admit(check, { result });
}
