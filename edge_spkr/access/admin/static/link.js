// Requests to the kiosk or the lock, and following a job on the kiosk.
import { showScreen } from "./screen.js";

let job = "";

export async function request(path, body, token = "") {
  const headers = { "Content-Type": "application/json", "X-Kiosk": "1", Authorization: `Bearer ${token}` };
  const options = { method: body ? "POST" : "GET", headers, body: body && JSON.stringify(body), keepalive: !!body };
  const response = await fetch(`/api/${path}`, options).catch(() => {
    throw new Error("The device does not answer.");
  });
  if (!response.ok) throw Object.assign(new Error((await response.json()).error), { status: response.status });
  return response;
}

export const call = async (...what) => (await request(...what)).json();
export const cancel = () => job && call("cancel", { job }).catch(() => null);

// Shows what the kiosk is doing until it has finished, and returns its last screen. Asking also keeps the job alive.
export async function follow(started, watch = () => {}) {
  try {
    for (let screen = await started; ; screen = await call(`screen?job=${job}`)) {
      job = screen.job;
      showScreen(screen);
      watch();
      if (!screen.busy) return screen;
      await new Promise((resolve) => setTimeout(resolve, 80));
    }
  } finally {
    job = "";
  }
}

addEventListener("pagehide", cancel);
document.addEventListener("visibilitychange", () => document.hidden && cancel());
addEventListener("pageshow", (event) => event.persisted && location.reload()); // Back brings no old screen back
