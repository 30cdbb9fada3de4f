// What the browser keeps: the profile with its model and recovery codes, and the lockouts.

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
    request.onsuccess = () => {
      try {
        if (change) kept.put(change(request.result), key);
      } catch (error) {
        reject(error);
        transaction.abort();
      }
    };
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(new Error("The browser could not save to its storage."));
  }).finally(() => database.close());
}

export const loadOwner = () => update("owner");
export const changeOwner = (change) => update("owner", change);

export class Lockout {
  constructor(key, core) {
    const changed = (...how) => update(key, (now) => core.changedLockout(now, ...how));
    this.secondsLeft = async () => Math.ceil((await update(key))?.secondsLeft ?? 0);
    // Records a failure before anything is heard. False during a delay.
    this.count = async () => !(await changed("count_failure"))?.secondsLeft;
    this.refund = (prompts) => changed("refund_failure", prompts);
    this.clear = () => update(key, () => undefined);
    this.serve = async (milliseconds) => {
      const now = await update(key);
      if (now?.failures || now?.promptsMs) await changed("serve_delay", milliseconds);
    };
  }
}

// Time is served only while the app is open, and in one tab at a time, so neither the clock nor a reload shortens it.
export function serveTime(lockouts) {
  navigator.locks.request(`edge-spkr time ${location.pathname.replace(/[^/]*$/, "")}`, async () => {
    for (;;) {
      await new Promise((resolve) => setTimeout(resolve, 1000));
      for (const lockout of lockouts) await lockout.serve(1000).catch(() => null);
    }
  });
}
