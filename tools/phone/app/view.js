// Draws one screen.
import { $, showScreen } from "./screen.js";

let countdown;

// `actions` maps each button's label to what it does. The first is the main one, unless `plain` is set.
export function show({ actions = {}, plain = false, result = null, code = "", onCode = null, wait = null, ...screen }) {
  clearInterval(countdown);
  countdown = null;
  showScreen(screen);
  $("code").textContent = code;
  $("countdown").textContent = "";
  $("figures").hidden = !result;
  $("score").textContent = result ? `${result.score.toFixed(1)} (threshold ${result.threshold.toFixed(1)})` : "";
  $("words").textContent = result
    ? `${result.wordScore.toFixed(1)} (threshold ${result.wordThreshold.toFixed(1)})`
    : "";
  $("latency").textContent = result ? `${result.latencyMs.toFixed(1)} ms` : "";
  $("recovery").hidden = !onCode;
  $("recovery").onsubmit = (event) => (event.preventDefault(), onCode($("typed").value));
  $("typed").value = "";
  const buttons = Object.entries(actions).map(([textContent, onclick], place) =>
    Object.assign(document.createElement("button"), {
      textContent,
      onclick,
      className: place || plain ? "" : "primary",
    }),
  );
  // Replacing a button with its like would lose a tap that is under way.
  if (
    buttons.map((each) => each.textContent).join() !== [...$("actions").children].map((each) => each.textContent).join()
  )
    $("actions").replaceChildren(...buttons);
  buttons.forEach((button, place) => ($("actions").children[place].onclick = button.onclick));
  (onCode ? $("typed") : $("actions").firstChild)?.focus({ preventScroll: true });
  if (!wait) return;
  const tick = async (timer) => {
    const left = await wait.lockout.secondsLeft();
    if (timer !== countdown) return;
    $("countdown").textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
    if (!left) wait.afterwards();
  };
  const timer = (countdown = setInterval(() => tick(timer), 500));
  tick(timer);
}

export const showLevel = (level) => ($("level").value = level);
