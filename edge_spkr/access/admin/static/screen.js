// Shared by the kiosk's pages and the phone app. Text only ever goes in as text.
export const $ = (id) => document.getElementById(id);

const DOUBLE_TAP_MS = 450;
let tappedAt = -Infinity,
  tapped;

// The second tap of a double tap would land on whatever took the first button's place.
document.addEventListener(
  "click",
  (event) => {
    const button = event.target.closest("button");
    if (!button || !event.detail) return;
    const isNear = tapped && Math.hypot(event.clientX - tapped.clientX, event.clientY - tapped.clientY) < 40;
    if (isNear && event.timeStamp - tappedAt < DOUBLE_TAP_MS) {
      event.preventDefault();
      event.stopPropagation();
      return;
    }
    [tapped, tappedAt] = [event, event.timeStamp];
  },
  { capture: true },
);

function setText(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text; // or a screen reader repeats it
}

export function showScreen({
  state,
  title,
  text = "",
  digits = "",
  level = 0,
  percent = null,
  count = "",
  tries = "",
}) {
  document.body.dataset.state = state;
  setText("tries", tries);
  setText("title", title);
  setText("text", text);
  setText("digits", [...digits].join(" "));
  setText("count", count || "Progress");
  $("level").value = level;
  $("level").parentElement.hidden = state !== "listening";
  $("progress").value = percent ?? 0;
  $("progress").parentElement.hidden = percent === null;
}
