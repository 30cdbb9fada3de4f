// The service worker. VERSION and FILES are put above this line when the app is written.
const prefix = `edge-spkr ${self.registration.scope} `;

self.addEventListener("install", (event) => {
  const fresh = FILES.map((file) => new Request(file, { cache: "reload" }));
  event.waitUntil(caches.open(prefix + VERSION).then((cache) => cache.addAll(fresh)));
});

self.addEventListener("activate", (event) => {
  const outdated = (name) => name.startsWith(prefix) && name !== prefix + VERSION;
  const tidied = caches.keys().then((names) => Promise.all(names.filter(outdated).map((name) => caches.delete(name))));
  event.waitUntil(tidied.then(() => self.clients.claim()));
});

self.addEventListener("fetch", (event) => {
  const cached = caches.match(event.request, { cacheName: prefix + VERSION, ignoreSearch: true });
  event.respondWith(cached.then((response) => response ?? fetch(event.request)));
});
