import { $, call, follow } from "./link.js";

const IDLE_MS = 5 * 60 * 1000;
let token = "",
  leaving; // kept in this page alone, so that leaving it signs out

const admin = (path, body) => call(`admin/${path}`, body, token);
const when = (seconds) => new Date(seconds * 1000).toLocaleString();
const figure = (value) => value?.toFixed(2) ?? "";

function view(shown) {
  for (const id of ["gate", "office", "studio"]) $(id).hidden = id !== shown;
  if (shown !== "studio") document.body.dataset.state = "idle";
}

function fill(id, rows) {
  $(id).replaceChildren();
  for (const cells of rows) {
    const row = $(id).insertRow();
    for (const cell of cells) row.insertCell().append(cell);
  }
}

const guarded = (action) => async (event) => {
  event.preventDefault();
  $("notice").textContent = "";
  clearTimeout(leaving);
  leaving = setTimeout(signOut, IDLE_MS);
  try {
    await action();
  } catch (error) {
    $("notice").textContent = error.message;
    view(error.status === 401 || !token ? "gate" : "office");
  }
};

async function signOut() {
  await admin("sign-out", {}).catch(() => null);
  location.assign("/");
}

function removeButton(name) {
  const button = Object.assign(document.createElement("button"), {
    textContent: "Remove",
    ariaLabel: `Remove ${name}`,
  });
  button.onclick = guarded(async () => {
    if (confirm(`Erase the voice of ${name}?`)) await admin("remove", { name });
    await refresh();
  });
  return button;
}

async function refresh() {
  const { people, log } = await admin("overview");
  fill(
    "people",
    people.map(({ name, mode, consent, enrolled_at, note }) => [
      name,
      mode,
      note ? `${when(enrolled_at)}. ${note}` : when(enrolled_at),
      consent ? "recorded" : "none",
      removeButton(name),
    ]),
  );
  fill(
    "log",
    log
      .reverse()
      .map((e) => [
        when(e.at),
        e.name ?? "",
        e.verdict,
        e.reason,
        figure(e.score),
        figure(e.threshold),
        figure(e.latency_ms),
      ]),
  );
  view("office");
}

$("sign-in").onsubmit = guarded(async () => {
  const pin = $("pin").value;
  $("pin").value = "";
  ({ token } = await call("sign-in", { pin }));
  await refresh();
  $("name").focus();
});

$("enrol").onsubmit = guarded(async () => {
  const request = {
    name: $("name").value,
    mode: $("mode").value,
    consent: $("consent").checked && $("consent-text").textContent,
  };
  view("studio");
  $("cancel").focus();
  const screen = await follow(admin("enrol", request));
  const { warning } = await admin("overview");
  let outcome = `${screen.title}. ${screen.text}`;
  if (warning) {
    const keep = confirm(`${warning} Enrol it again under this name?`);
    await admin("duplicate", { keep });
    outcome = `${warning} ${keep ? "It was enrolled again." : "Nothing was saved."}`;
  }
  $("enrol").reset();
  await refresh();
  $("notice").textContent = outcome;
  $("name").focus();
});

$("cancel").onclick = () => call("cancel", {});
$("sign-out").onclick = signOut;
leaving = setTimeout(signOut, IDLE_MS);
