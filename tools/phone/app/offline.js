// The service worker. VERSION, and FILES with their digests, are put above this line when the app is written.
const prefix = `edge-spkr ${self.registration.scope} `;

// The page has just loaded most files, so the browser's own copy is used if its digest is right.
async function fetchCurrent(file, integrity) {
  const response = await fetch(file, { cache: "force-cache", integrity }).catch(() => fetch(file, { cache: "reload" }));
  if (!response.ok) throw new Error(`${file}: ${response.status}`);
  return response;
}

async function install() {
  const cache = await caches.open(prefix + VERSION);
  await Promise.all(
    Object.entries(FILES).map(async ([file, digest]) => cache.put(file, await fetchCurrent(file, digest))),
  );
}

self.addEventListener("install", (event) => event.waitUntil(install()));
self.addEventListener("message", () => self.skipWaiting());

self.addEventListener("activate", (event) => {
  const outdated = (name) => name.startsWith(prefix) && name !== prefix + VERSION;
  const tidied = caches.keys().then((names) => Promise.all(names.filter(outdated).map((name) => caches.delete(name))));
  event.waitUntil(tidied.then(() => self.clients.claim()));
});

self.addEventListener("fetch", (event) => {
  const cached = caches.match(event.request, { cacheName: prefix + VERSION, ignoreSearch: true });
  event.respondWith(cached.then((response) => response ?? fetch(event.request)));
});
