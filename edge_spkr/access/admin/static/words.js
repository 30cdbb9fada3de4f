// How the admin page words people and the log.
export const MODES = { phrase: "Passphrase", free: "Any words", challenge: "Prompted digits" };
export const SITES = {
  kiosk: { title: "Kiosk admin", nameless: "Tap and speak" },
  lock: { title: "Lock admin", nameless: "The door" },
};
const VERDICTS = { accept: "Accepted", reject: "Refused", retry: "Retry", locked_out: "Locked out", fault: "Fault" };
const REFUSALS = { disabled: "Disabled.", expired: "Expired.", clock_behind: "Kept out, as the clock went back." };

const when = (seconds) => new Date(seconds * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const against = (score, threshold) => (score === null ? "" : `${score.toFixed(1)} (needs ${threshold.toFixed(1)})`);

export function delay({ failures, wait_seconds }) {
  if (wait_seconds > 120) return `Locked out for ${Math.ceil(wait_seconds / 60)} min.`;
  if (wait_seconds) return `Locked out for ${Math.ceil(wait_seconds)} s.`;
  return failures ? `Failed visits: ${failures}.` : "";
}

export function standing(person) {
  return [
    REFUSALS[person.refusal],
    delay(person),
    person.until && `Until ${when(person.until - 1)}.`,
    person.needs_help && "Often refused lately: add takes, or enrol again.",
    person.note,
    `Enrolled ${when(person.enrolled_at)}, ${person.consent ? "with consent" : "with no consent recorded"}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export const logCells = (entry) => [
  when(entry.at),
  entry.name ?? (entry.likely ? `Likely ${entry.likely}` : ""),
  VERDICTS[entry.verdict] ?? "Notice",
  entry.explanation,
  against(entry.score, entry.threshold),
  against(entry.word_score, entry.word_threshold),
  entry.latency_ms?.toFixed(1) ?? "",
];
