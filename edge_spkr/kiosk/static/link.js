// What both pages share: requests to the kiosk, and showing its state. Text only ever goes in as text.
export const $ = (id) => document.getElementById(id);

export async function call(path, body, token = "") {
  const headers = { "Content-Type": "application/json", "X-Kiosk": "1", Authorization: `Bearer ${token}` };
  const response = await fetch(`/api/${path}`, {
    method: body ? "POST" : "GET",
    headers,
    body: body && JSON.stringify(body),
  });
  const answer = await response.json();
  if (!response.ok) throw Object.assign(new Error(answer.error), { status: response.status });
  return answer;
}

const setText = (id, text) => $(id).textContent !== text && ($(id).textContent = text); // or a screen reader repeats it

export function showScreen({ state, title, text = "", digits = "", level = 0, percent = null }) {
  document.body.dataset.state = state;
  setText("title", title);
  setText("text", text);
  setText("digits", [...digits].join(" "));
  Object.assign($("level"), { hidden: state !== "listening", value: level });
  Object.assign($("progress"), { hidden: percent === null, value: percent ?? 0 });
}

// Shows what the kiosk is doing until it has finished, and returns its last screen.
export async function follow(started) {
  for (let screen = await started; ; screen = await call("screen")) {
    showScreen(screen);
    if (!screen.busy) return screen;
    await new Promise((resolve) => setTimeout(resolve, 80));
  }
}
