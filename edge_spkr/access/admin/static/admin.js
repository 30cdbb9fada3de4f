import { call, cancel, follow, request } from "./link.js";
import { $ } from "./screen.js";
import { addTimes, readTimes, writeTimes } from "./times.js";
import { ask, element, fill, notify } from "./widgets.js";
import { MODES, SITES, delay, logCells, sharedState, standing, when } from "./words.js";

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
  for (const id of ["people", "log", "question-text", "choice", "armed-state", "notice"]) $(id).replaceChildren();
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

const asChoices = (modes) => modes.map((mode) => [mode, MODES[mode]]);
const modesHere = (person) => person.modes.filter((mode) => site.modes.includes(mode));

async function addTakes(person) {
  const { name } = person;
  let [mode] = modesHere(person);
  const choices = asChoices(modesHere(person));
  const save = (chosen) => (mode = chosen);
  if (choices.length === 1 || (await ask(`Add to which profile of ${name}?`, "Start", { choices, save })))
    await enrol({ name, mode, add: true });
}

async function enrolAgain({ name, mode }, why = "") {
  const question = `${why}Enrol ${name} anew? Once saved, it replaces their profile of this kind, and nothing else.`;
  const save = (chosen) => (mode = chosen);
  if (await ask(question, "Start", { fields: ["agreement"], choices: asChoices(site.modes), chosen: mode, save }))
    await enrol({ name, mode, consent: CONSENT, overwrite: true });
}

// Only what is changed is sent, as a limit that was set elsewhere may have a time of day.
async function editTimes(person) {
  writeTimes($("times"), person);
  const before = readTimes($("times"));
  const changed = () => Object.entries(readTimes($("times"))).filter(([key, value]) => value !== before[key]);
  const save = () => change("limits", { name: person.name, ...Object.fromEntries(changed()) }, "The times are saved.");
  await ask(`When may ${person.name} come?`, "Save", { fields: ["times"], save });
}

async function editKeypad({ name, number }) {
  $("number").value = number ?? "";
  const save = async () => {
    const code = $("no-code").checked ? "" : $("code").value || null;
    const saved = await admin("keypad", { name, number: $("number").valueAsNumber || null, code });
    await refresh();
    notify(`${name} is number ${saved.number} on the keypad.`, true);
  };
  await ask(`What does ${name} type on the keypad?`, "Save", { fields: ["keypad"], save });
}

async function unlearn({ name }) {
  const save = () => change("unlearn", { name }, `${name} is back to the enrolment.`);
  await ask(`Forget all that was learned from the visits of ${name}? The enrolment stays.`, "Forget", { save });
}

async function remove({ name, modes }) {
  const parts = modes.length > 1 ? modes.map((mode) => [mode, `Only the profile for: ${MODES[mode]}`]) : [];
  const save = (mode) => change("remove", { name, mode: mode || null }, `${mode ? "That profile" : name} is erased.`);
  await ask(`Erase the voice of ${name}?`, "Erase", { choices: [["", "Everything"], ...parts], save });
}

async function thatWas(entry) {
  const question = `Who was refused on ${when(entry.at)}? Say so only if you are sure: their profile learns this voice.`;
  const choices = [["", "Choose someone"], ...people.map(({ name }) => [name, name])];
  const save = (name) =>
    change("that-was", { name, visit: entry.visit }, `The profile of ${name} has learned from it.`);
  await ask(question, "That was them", { choices, chosen: entry.likely ?? entry.name ?? "", save });
}

// Each has a label, what it does to a person, and whom it is offered for.
const ACTIONS = [
  ["Clear lockout", ({ name }) => change("clear", { name }, `${name} may try again.`), (person) => delay(person)],
  ["Add takes", addTakes, (person) => modesHere(person).length],
  ["Enrol anew", enrolAgain],
  ["Times", editTimes],
  ["Keypad", editKeypad, () => site.kind === "lock"],
  ["Unlearn", unlearn, (person) => person.has_learned],
  ["Disable", ({ name }) => change("disabled", { name, disabled: true }, `${name} is disabled.`), (p) => !p.disabled],
  ["Enable", ({ name }) => change("disabled", { name, disabled: false }, `${name} is enabled.`), (p) => p.disabled],
  ["Remove", remove],
];

const button = (textContent, ariaLabel, action) =>
  element("button", { textContent, ariaLabel, onclick: guarded(action) });

// A button may outlive many refreshes, so it looks its person up when it is pressed.
function personCells(person, row) {
  const offered = ACTIONS.filter(([, , isOffered = () => true]) => isOffered(person));
  const buttons = offered.map(([label, action]) => button(label, `${label} ${person.name}`, () => action(people[row])));
  return [person.name, person.modes.map((mode) => MODES[mode]).join(", "), standing(person, site), buttons];
}

function entryCells(entry) {
  const teach = entry.can_teach && button("That was…", `That was… visit ${entry.visit}`, () => thatWas(entry));
  return logCells(entry, teach || "");
}

async function refresh() {
  const path = wasUsed ? "overview" : "overview?idle";
  wasUsed = false;
  const { people: everyone, shared, armed, log } = await admin(path);
  if (!token) return;
  people = everyone;
  fill("people", people.map(personCells));
  fill("log", log.map(entryCells));
  $("shared").hidden = !delay(shared);
  $("shared-state").textContent = sharedState(shared, site);
  $("armed").hidden = !armed;
  $("armed-state").textContent = armed;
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
  if (await enrol({ name: $("name").value, mode: $("mode").value, consent: CONSENT, ...readTimes($("guest")) }))
    $("enrol").reset();
  $("name").focus({ preventScroll: true });
});

$("export").onclick = guarded(async () => {
  const href = URL.createObjectURL(await (await request("admin/log.csv", undefined, token)).blob());
  element("a", { href, download: `${site.kind}-log.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10000);
});

$("clear-shared").onclick = guarded(() => change("clear", {}, "The count is cleared."));
$("disarm").onclick = guarded(() => change("disarm", {}, "The enrolment is called off."));
$("cancel").onclick = cancel;
$("sign-out").onclick = leave;
for (const activity of ["pointerdown", "keydown", "wheel"]) addEventListener(activity, stayAWhile);
addEventListener("pagehide", signOut);
document.addEventListener("visibilitychange", () => document.hidden && signOut());

[$("guest"), $("times")].forEach(addTimes);
site = await call("site");
document.title = $("heading").textContent = SITES[site.kind].title;
$("back").hidden = site.kind !== "kiosk";
$("consent-again").textContent = CONSENT;
$("mode").append(...site.modes.map((mode) => new Option(MODES[mode], mode)));
stayAWhile();
keepFresh();
