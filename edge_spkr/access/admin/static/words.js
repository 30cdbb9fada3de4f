// How the admin page words people and the log.
export const MODES = { phrase: "Passphrase", free: "Any words", challenge: "Prompted digits" };
export const SITES = {
  kiosk: { title: "Kiosk admin", nameless: "Tap and speak" },
  lock: { title: "Lock admin", nameless: "The door" },
};
const VERDICTS = {
  accept: "Accepted",
  opened: "Opened",
  reject: "Refused",
  retry: "Retry",
  locked_out: "Locked out",
  fault: "Fault",
};
const REFUSALS = {
  disabled: "Disabled.",
  expired: "Expired.",
  not_yet: "Not yet.",
  outside_hours: "Outside their hours now.",
  clock_behind: "Kept out, as the clock went back.",
};

export const when = (seconds) =>
  new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const against = (score, threshold) => (score === null ? "" : `${score.toFixed(1)} (needs ${threshold.toFixed(1)})`);

export function delay({ failures, wait_seconds }) {
  if (wait_seconds > 7200) return `Locked out for ${Math.ceil(wait_seconds / 3600)} h.`;
  if (wait_seconds > 120) return `Locked out for ${Math.ceil(wait_seconds / 60)} min.`;
  if (wait_seconds) return `Locked out for ${Math.ceil(wait_seconds)} s.`;
  return failures ? `Failed visits: ${failures}.` : "";
}

export function sharedState(shared, site) {
  if (shared.besieged) return `Voice entry is stopped, after too many failed visits this month. ${delay(shared)}`;
  return `${SITES[site.kind].nameless}: ${delay(shared)}`;
}

export function standing(person, site) {
  const hasKeypad = site.kind === "lock" && person.number;
  return [
    REFUSALS[person.refusal],
    delay(person),
    person.needs_help && "Often refused lately: add takes, or enrol anew.",
    !person.modes.some((mode) => site.modes.includes(mode)) && `Has no profile for this ${site.kind}: enrol anew.`,
    person.start && `From ${person.start}.`,
    person.until && `Until ${person.until}.`,
    (person.days || person.hours) && `Only ${[person.days?.replaceAll(",", ", "), person.hours].join(" ").trim()}.`,
    hasKeypad && `Number ${person.number}, with ${person.has_code ? "a" : "no"} code.`,
    person.has_learned && "Has learned from visits.",
    person.note,
    `Enrolled ${when(person.enrolled_at)}, ${person.consent ? "with consent" : "with no consent recorded"}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export const logCells = (entry, button) => [
  when(entry.at),
  entry.name ?? (entry.likely ? `Likely ${entry.likely}` : ""),
  button,
  VERDICTS[entry.verdict] ?? "Notice",
  entry.explanation,
  against(entry.score, entry.threshold),
  against(entry.word_score, entry.word_threshold),
  entry.latency_ms?.toFixed(1) ?? "",
];
