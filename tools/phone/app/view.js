// Draws one screen.
import { $, showScreen } from "./screen.js";

let countdown;
let abandonChoice = () => {};

function showFigures(result) {
  const against = (score, threshold) => `${score.toFixed(1)} (threshold ${threshold.toFixed(1)})`;
  $("figures").hidden = !result;
  $("score").textContent = result ? against(result.score, result.threshold) : "";
  $("words").textContent = result ? against(result.wordScore, result.wordThreshold) : "";
  $("latency").textContent = result ? `${result.latencyMs.toFixed(1)} ms` : "";
}

function showButtons(actions, plain) {
  const labels = Object.keys(actions);
  const shown = $("actions").children;
  // Replacing a button with its like would lose a tap that is under way.
  if (labels.join() !== [...shown].map((button) => button.textContent).join())
    $("actions").replaceChildren(
      ...labels.map((textContent) => Object.assign(document.createElement("button"), { textContent })),
    );
  for (const [place, label] of labels.entries())
    Object.assign(shown[place], { onclick: actions[label], className: place || plain ? "" : "primary" });
}

// `actions` maps each button's label to what it does. The first is the main one, unless `plain` is set.
export function show({ actions = {}, plain, result, code = "", warning = "", asksForCode, isHome, ...screen }) {
  clearInterval(countdown);
  countdown = null;
  showScreen(screen);
  showFigures(result);
  showButtons(actions, plain);
  $("code").textContent = code;
  $("warning").textContent = warning;
  $("countdown").textContent = "";
  $("update").hidden = !isHome; // an update reloads the page
  $("recovery").hidden = !asksForCode;
  $("typed").value = "";
  (asksForCode ? $("typed") : $("actions").firstChild)?.focus({ preventScroll: true });
}

function countDown(lockout, whenServed) {
  const tick = async () => {
    const left = await lockout.secondsLeft();
    if (timer !== countdown) return;
    const clock = new Date(left * 1000).toISOString().slice(11, 19);
    $("countdown").textContent = clock.replace(/^00:0?/, "");
    if (!left) whenServed();
  };
  const timer = setInterval(tick, 500);
  countdown = timer;
  tick();
}

// Shows a screen whose `actions` map labels to values, and returns the value that is chosen, or the code that is typed.
// Given a lockout as `wait`, it counts down, and returns null when that is served.
export function choose({ actions, wait, ...screen }) {
  return new Promise((resolve, reject) => {
    abandonChoice = reject;
    const handlers = Object.entries(actions).map(([label, value]) => [label, () => resolve(value)]);
    show({ ...screen, actions: Object.fromEntries(handlers) });
    $("recovery").onsubmit = (event) => {
      event.preventDefault();
      resolve($("typed").value);
    };
    if (wait) countDown(wait, () => resolve(null));
  });
}

export const interrupt = () => abandonChoice(new DOMException("Interrupted.", "AbortError"));
export const showLevel = (level) => ($("level").value = level);
export const showHistory = (text) => ($("history").textContent = text);
