// What the browser keeps: the profile with the model that made it, and the lockout.

const opened = () =>
  new Promise((resolve, reject) => {
    const request = indexedDB.open(`edge-spkr ${new URL(".", location).pathname}`, 1);
    request.onupgradeneeded = () => request.result.createObjectStore("kept");
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(new Error("This browser does not let the app store anything."));
  });

// Reads a value and, given `change`, replaces it in the same transaction.
async function update(key, change) {
  const database = await opened();
  return new Promise((resolve, reject) => {
    const transaction = database.transaction("kept", change ? "readwrite" : "readonly", { durability: "strict" });
    const kept = transaction.objectStore("kept");
    const request = kept.get(key);
    request.onsuccess = () => change && kept.put(change(request.result), key);
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(new Error("The browser could not save to its storage."));
  }).finally(() => database.close());
}

export const loadOwner = () => update("owner");
export const saveOwner = (owner) => update("owner", () => owner);

// The seconds left are counted down only while the app is open, so reloading or setting the clock does not help.
const NO_FAILURES = { failures: 0, secondsLeft: 0 };

export const lockout = {
  secondsLeft: async () => ((await update("lockout")) ?? NO_FAILURES).secondsLeft,
  serve: (core, from, seconds) =>
    update("lockout", (now = NO_FAILURES) =>
      now.secondsLeft === from ? core.changedLockout(now, "serve_delay", seconds * 1000) : now,
    ),
  clear: () => update("lockout", () => NO_FAILURES),

  // Records a failure before the attempt is heard. False during a delay.
  async countAttempt(core) {
    const before = await update("lockout", (now = NO_FAILURES) => core.changedLockout(now, "count_attempt"));
    return !before?.secondsLeft;
  },
};
