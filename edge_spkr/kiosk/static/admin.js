import { call, cancel, follow, request } from "./link.js";
import { $ } from "./screen.js";

const IDLE_MS = 5 * 60 * 1000;
const MODES = { phrase: "Passphrase", free: "Any words", challenge: "Digits" };
const VERDICTS = { accept: "Accepted", reject: "Refused", retry: "Retry", locked_out: "Locked out", fault: "Fault" };
const REFUSALS = { disabled: "Disabled.", expired: "Expired.", clock_behind: "Kept out, as the clock went back." };
let token = "", // kept in this page alone, so that leaving it signs out
  leaving;

const admin = (path, body) => call(`admin/${path}`, body, token);
const when = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const against = (score, threshold) => (score === null ? "" : `${score.toFixed(1)} (needs ${threshold.toFixed(1)})`);
const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function notify(text, isGood = false) {
  Object.assign($("notice"), { textContent: text, className: isGood ? "good" : "" });
  if (text) scrollTo(0, 0);
}

function view(shown) {
  for (const id of ["gate", "office", "studio"]) $(id).hidden = id !== shown;
  if (shown !== "studio") document.body.dataset.state = "idle";
}

function fill(id, rows) {
  $(id).replaceChildren();
  for (const cells of rows) {
    const row = $(id).insertRow();
    for (const cell of cells) row.insertCell().append(...[cell].flat());
  }
}

// The screen is cleared at once, whether or not the kiosk answers.
function signOut() {
  cancel();
  if (token) admin("sign-out", {}).catch(() => null);
  token = "";
  $("question").close("");
  $("enrol").reset();
  for (const id of ["people", "log", "question-text", "notice"]) $(id).replaceChildren();
  view("gate");
}

function leave() {
  signOut();
  location.replace("/");
}

function stayAWhile() {
  clearTimeout(leaving);
  leaving = setTimeout(leave, IDLE_MS);
}

const guarded = (action) => async (event) => {
  event.preventDefault();
  notify("");
  try {
    await action();
  } catch (error) {
    error.status === 401 || !token ? signOut() : view("office");
    notify(error.message);
  }
};

// Within the page, as the browser's own dialog would stop the timer that signs out.
function ask(text, yes, withDate = false) {
  $("question-text").textContent = text;
  $("yes").textContent = yes;
  $("question-date").hidden = !withDate;
  $("question").returnValue = "";
  $("question").showModal();
  return new Promise((resolve) => ($("question").onclose = () => resolve($("question").returnValue === "yes")));
}

async function record(started) {
  view("studio");
  $("cancel").focus();
  const screen = await follow(started);
  stayAWhile();
  let [outcome, isGood] = [`${screen.title}. ${screen.text}`, screen.state === "accept"];
  if (screen.question) {
    isGood = await ask(screen.question, "Enrol again");
    await admin("duplicate", { job: screen.job, keep: isGood });
    outcome = isGood ? "The voice was enrolled again." : "Nothing was saved.";
  }
  await refresh();
  notify(outcome, isGood);
}

function actions({ name, disabled, failures, wait_seconds, until }) {
  const change = async (path, body, done) => (
    await admin(path, { name, ...body }),
    await refresh(),
    notify(done, true)
  );
  const offered = {
    "Clear lockout": (failures || wait_seconds) && (() => change("clear", {}, `${name} may try again.`)),
    "Add takes": () => record(admin("add", { name })),
    Expiry: async () => {
      $("date").value = until ? new Date((until - 1) * 1000).toLocaleDateString("sv") : "";
      if (await ask(`Until when may ${name} check in?`, "Save", true))
        await change("until", { until: $("date").value }, "The expiry is saved.");
    },
    [disabled ? "Enable" : "Disable"]: () =>
      change("disabled", { disabled: !disabled }, `${name} is ${disabled ? "enabled" : "disabled"}.`),
    Remove: async () =>
      (await ask(`Erase the voice of ${name}?`, "Erase")) && change("remove", {}, `${name} is erased.`),
  };
  return Object.entries(offered)
    .filter(([, action]) => action)
    .map(([label, action]) =>
      element("button", { textContent: label, ariaLabel: `${label} ${name}`, onclick: guarded(action) }),
    );
}

function delay({ failures, wait_seconds }) {
  const wait = wait_seconds > 120 ? `${Math.ceil(wait_seconds / 60)} min` : `${Math.ceil(wait_seconds)} s`;
  return wait_seconds ? `Locked out for ${wait}.` : failures ? `Failed visits: ${failures}.` : "";
}

function standing(person) {
  return [
    REFUSALS[person.refusal],
    delay(person),
    person.until && `Until ${when(person.until - 1)}.`,
    person.needs_help && "Often refused: add takes.",
    person.note,
    `Enrolled ${when(person.enrolled_at)}, ${person.consent ? "with consent" : "with no consent recorded"}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

async function refresh() {
  const { people, shared, log } = await admin("overview");
  if (!token) return;
  fill(
    "people",
    people.map((person) => [person.name, MODES[person.mode], standing(person), actions(person)]),
  );
  $("shared").hidden = !delay(shared);
  $("shared-state").textContent = `Tap and speak: ${delay(shared)}`;
  const cells = (entry) => [
    when(entry.at),
    entry.name ?? (entry.likely ? `Likely ${entry.likely}` : ""),
    VERDICTS[entry.verdict] ?? "Notice",
    entry.explanation,
    against(entry.score, entry.threshold),
    against(entry.word_score, entry.word_threshold),
    entry.latency_ms?.toFixed(1) ?? "",
  ];
  fill("log", log.reverse().map(cells));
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
  const consent = $("consent").checked && $("consent-text").textContent;
  const started = await admin("enrol", {
    name: $("name").value,
    mode: $("mode").value,
    until: $("until").value,
    consent,
  });
  $("enrol").reset();
  await record(started);
  $("name").focus({ preventScroll: true });
});

$("export").onclick = guarded(async () => {
  const href = URL.createObjectURL(await (await request("admin/log.csv", undefined, token)).blob());
  element("a", { href, download: "kiosk-log.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
});

$("clear-shared").onclick = guarded(async () => (await admin("clear", {}), refresh()));
$("cancel").onclick = cancel;
$("sign-out").onclick = leave;
for (const activity of ["pointerdown", "keydown"]) addEventListener(activity, stayAWhile);
addEventListener("pagehide", signOut);
document.addEventListener("visibilitychange", () => document.hidden && signOut());
stayAWhile();
