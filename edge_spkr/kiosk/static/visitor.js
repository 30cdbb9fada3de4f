import { call, cancel, follow } from "./link.js";
import { $, showScreen } from "./screen.js";

const GREETING_MS = 4000,
  REFUSAL_MS = 10000,
  TYPING_MS = 20000;
let clearing;

function offer(choices, focused = choices ? "speak" : "cancel") {
  $("choices").hidden = !choices;
  $("cancel").hidden = choices;
  $(focused).focus();
}

function welcome() {
  $("name").value = "";
  showScreen({ state: "idle", title: "Welcome", text: "Tap the button, then say your passphrase." });
  offer(true);
}

function welcomeAfter(milliseconds) {
  clearTimeout(clearing);
  clearing = setTimeout(welcome, milliseconds);
}

async function attempt(request) {
  clearTimeout(clearing);
  offer(false);
  $("name").value = "";
  const screen = await follow(call("attempt", request)).catch((error) => ({
    state: "retry",
    title: "Try again",
    text: error.message,
  }));
  if (screen.state === "idle") return welcome();
  showScreen(screen);
  if (screen.state !== "accept") $("name").value = request.name ?? ""; // to correct, or to try again with
  offer(true, screen.wants_name || $("name").value ? "name" : "speak");
  welcomeAfter(screen.state === "accept" ? GREETING_MS : REFUSAL_MS);
}

$("speak").onclick = () => attempt({});
$("cancel").onclick = cancel;
$("name").oninput = $("name").onpointerdown = () => welcomeAfter(TYPING_MS);
$("claim").onsubmit = (event) => {
  event.preventDefault();
  attempt({ name: $("name").value });
};
welcome();
