// Unlocking by voice.
import { learnFromVisit } from "./learning.js";
import { hearVisit } from "./listening.js";
import { admit } from "./recovery.js";
import { canCheckVoice, load, session, stillHere, voiceLockout, withMicrophone } from "./session.js";
import settings from "./settings.js";
import { show } from "./view.js";

const STRICTER = "An update made the check stricter, and a voice that an earlier version saved may no longer pass.";

function settle(hasOpened, { results, prompts }) {
  const scores = results.filter((each) => each.isGuess).map((each) => each.score);
  if (hasOpened) return voiceLockout.opened();
  return scores.length ? voiceLockout.refused(Math.max(...scores)) : voiceLockout.refund(prompts);
}

// Returns whether it opened, and the try to report; or nothing, if no visit may begin.
async function countedVisit(microphone) {
  await load(); // another tab may have changed the voice
  if (!canCheckVoice() || !(await voiceLockout.count())) return {};
  const heard = { results: [], prompts: 0 };
  const ask = (request) =>
    show({
      state: "listening",
      title: request.digits ? "Read out these digits" : "Say your passphrase",
      ...request,
      actions: { Cancel: () => microphone.close() },
      plain: true,
    });
  microphone.discard();
  let hasOpened = false;
  try {
    hasOpened = await hearVisit(session.core, session.mode, microphone, ask, heard);
  } finally {
    await settle(hasOpened, heard);
  }
  // Walking away after a refusal leaves it a refusal.
  return { hasOpened, result: heard.results.findLast((each) => each.isGuess) ?? heard.results.at(-1) };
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
  const { hasOpened, result } = await withMicrophone(countedVisit);
  if (!hasOpened) return result && refusal(result);
  learnFromVisit().catch(() => null); // neither a slow disk nor a full one may keep the owner waiting
  return admit(check, { result });
}
