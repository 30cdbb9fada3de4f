// Installs the service worker, and says when a newer one is waiting.
import { $ } from "./screen.js";

export async function watchForUpdates() {
  const workers = navigator.serviceWorker;
  const registration = await workers?.register("offline.js").catch(() => null); // it is tried again at the next start
  if (!registration) return;
  const notice = $("update").firstElementChild;
  const showIfWaiting = () => (notice.hidden = !(registration.waiting && workers.controller));
  const watchInstalling = () => registration.installing?.addEventListener("statechange", showIfWaiting);
  registration.onupdatefound = watchInstalling;
  watchInstalling();
  showIfWaiting();
  notice.querySelector("button").onclick = () => registration.waiting?.postMessage("take over");
  // Every tab starts afresh, or its old code would go on with the new version's files.
  let controller = workers.controller;
  workers.oncontrollerchange = () => {
    if (controller) location.reload();
    controller = workers.controller;
  };
  // An installed app may stay open for weeks.
  document.addEventListener("visibilitychange", () => document.hidden || registration.update().catch(() => null));
}
