import { $, call, follow, showScreen } from "./link.js";

const RESULT_MS = 6000;
let clearing;

function offer(choices) {
  $("choices").hidden = !choices;
  $("cancel").hidden = choices;
  $(choices ? "speak" : "cancel").focus();
}

function welcome() {
  showScreen({ state: "idle", title: "Welcome", text: "Tap the button, then talk for a few seconds." });
}

async function attempt(request) {
  clearTimeout(clearing);
  offer(false);
  $("name").value = "";
  try {
    await follow(call("attempt", request));
  } catch (error) {
    showScreen({
      state: "retry",
      title: "Try again",
      text: error.status ? error.message : "The kiosk is not running.",
    });
  }
  offer(true);
  clearing = setTimeout(welcome, RESULT_MS);
}

$("speak").onclick = () => attempt({});
$("cancel").onclick = () => call("cancel", {});
$("claim").onsubmit = (event) => {
  event.preventDefault();
  attempt({ name: $("name").value });
};
welcome();
offer(true);
