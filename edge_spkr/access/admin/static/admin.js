import { call, cancel, follow, request } from "./link.js";
import { $ } from "./screen.js";
import { ask, element, fill, notify } from "./widgets.js";
import { MODES, SITES, delay, logCells, standing } from "./words.js";

const IDLE_MS = 5 * 60 * 1000;
const REFRESH_MS = 2000;
const CONSENT = $("consent-text").textContent;
let site, leaving;
let token = ""; // kept in this page alone, so that leaving it signs out
let wasUsed = false; // since the last refresh
let people = [];

const admin = (path, body) => call(`admin/${path}`, body, token);

function view(shown) {
  for (const id of ["gate", "office", "studio"]) $(id).hidden = id !== shown;
  if (shown !== "studio") document.body.dataset.state = "idle";
}

// The screen is cleared at once, whether or not the device answers.
function signOut() {
  cancel();
  if (token) admin("sign-out", {}).catch(() => null);
  token = "";
  people = [];
  $("question").close("");
  for (const form of document.forms) form.reset();
  for (const id of ["people", "log", "question-text", "notice"]) $(id).replaceChildren();
  view("gate");
}

function leave() {
  signOut();
  location.replace("/");
}

function stayAWhile() {
  wasUsed = true;
  clearTimeout(leaving);
  leaving = setTimeout(leave, IDLE_MS);
}

function report(error) {
  if (error.status === 401) signOut();
  view(token ? "office" : "gate");
  notify(error.message);
}

const guarded = (action) => (event) => {
  event.preventDefault();
  notify("");
  action().catch(report);
};

async function change(path, body, done) {
  await admin(path, body);
  await refresh();
  notify(done, true);
}

// Returns whether the enrolment was saved, or has been left to the lock.
async function enrol(plan) {
  const started = await admin("enrol", plan);
  if (!started.job) {
    await refresh();
    notify(started.text, true);
    return true;
  }
  view("studio");
  $("cancel").focus();
  const screen = await follow(started, stayAWhile);
  let isSaved = screen.state === "accept";
  let outcome = `${screen.title}. ${screen.text}`;
  if (screen.question) {
    isSaved = await ask(screen.question, "Enrol anyway");
    await admin("duplicate", { job: screen.job, keep: isSaved });
    outcome = isSaved ? `${plan.name} is enrolled.` : "Nothing was saved.";
  }
  await refresh();
  view(token ? "office" : "gate");
  notify(outcome, isSaved);
  if (screen.offers_enrolment) await enrolAgain(plan, "These takes are too unlike the profile to be added to it. ");
  return isSaved;
}

async function enrolAgain({ name, mode }, why = "") {
  $("question").querySelector("form").reset();
  const question = `${why}Enrol ${name} again? The present profile stays until the new one is saved.`;
  if (await ask(question, "Enrol again", "agreement")) await enrol({ name, mode, consent: CONSENT, overwrite: true });
}

async function editTimes({ name, until }) {
  $("date").value = until ? new Date((until - 1) * 1000).toLocaleDateString("sv") : "";
  if (await ask(`Until when may ${name} come?`, "Save", "times"))
    await change("until", { name, until: $("date").value }, "The expiry is saved.");
}

async function remove({ name }) {
  if (await ask(`Erase the voice of ${name}?`, "Erase")) await change("remove", { name }, `${name} is erased.`);
}

// Each has a label, what it does to a person, and whom it is offered for.
const ACTIONS = [
  ["Clear lockout", ({ name }) => change("clear", { name }, `${name} may try again.`), (person) => delay(person)],
  ["Add takes", ({ name, mode }) => enrol({ name, mode, add: true }), ({ mode }) => site.modes.includes(mode)],
  ["Enrol again", enrolAgain, ({ mode }) => site.modes.includes(mode)],
  ["Expiry", editTimes],
  ["Disable", ({ name }) => change("disabled", { name, disabled: true }, `${name} is disabled.`), (p) => !p.disabled],
  ["Enable", ({ name }) => change("disabled", { name, disabled: false }, `${name} is enabled.`), (p) => p.disabled],
  ["Remove", remove],
];

// A button may outlive many refreshes, so it looks its person up when it is pressed.
function buttons(person, row) {
  return ACTIONS.filter(([, , isOffered = () => true]) => isOffered(person)).map(([label, action]) =>
    element("button", {
      textContent: label,
      ariaLabel: `${label} ${person.name}`,
      onclick: guarded(async () => action(people[row])),
    }),
  );
}

async function refresh() {
  const path = wasUsed ? "overview" : "overview?idle";
  wasUsed = false;
  const overview = await admin(path);
  if (!token) return;
  people = overview.people;
  fill(
    "people",
    people.map((person, row) => [person.name, MODES[person.mode], standing(person), buttons(person, row)]),
  );
  $("shared").hidden = !delay(overview.shared);
  $("shared-state").textContent = `${SITES[site.kind].nameless}: ${delay(overview.shared)}`;
  fill("log", overview.log.reverse().map(logCells));
}

async function keepFresh() {
  if (token) await refresh().catch((error) => (error.status === 401 ? report(error) : notify(error.message)));
  setTimeout(keepFresh, REFRESH_MS);
}

$("sign-in").onsubmit = guarded(async () => {
  const pin = $("pin").value;
  $("pin").value = "";
  ({ token } = await call("sign-in", { pin }));
  await refresh();
  view("office");
  $("name").focus();
});

// The form is emptied only once the person is enrolled, so that starting again keeps a guest's times.
$("enrol").onsubmit = guarded(async () => {
  if (await enrol({ name: $("name").value, mode: $("mode").value, until: $("until").value, consent: CONSENT }))
    $("enrol").reset();
  $("name").focus({ preventScroll: true });
});

$("export").onclick = guarded(async () => {
  const href = URL.createObjectURL(await (await request("admin/log.csv", undefined, token)).blob());
  element("a", { href, download: `${site.kind}-log.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
});

$("clear-shared").onclick = guarded(() => change("clear", {}, "The count is cleared."));
$("cancel").onclick = cancel;
$("sign-out").onclick = leave;
for (const activity of ["pointerdown", "keydown", "wheel"]) addEventListener(activity, stayAWhile);
addEventListener("pagehide", signOut);
document.addEventListener("visibilitychange", () => document.hidden && signOut());

site = await call("site");
document.title = $("heading").textContent = SITES[site.kind].title;
$("back").hidden = site.kind !== "kiosk";
$("consent-again").textContent = CONSENT;
$("mode").append(...site.modes.map((value) => element("option", { value, textContent: MODES[value] })));
stayAWhile();
keepFresh();
