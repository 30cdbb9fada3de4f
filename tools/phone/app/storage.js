// What the browser keeps: the profile with its model and recovery codes, the lockouts, and the dates of restarts.

const opened = () =>
  new Promise((resolve, reject) => {
    const request = indexedDB.open(`edge-spkr ${new URL(".", location).pathname}`, 1);
    request.onupgradeneeded = () => request.result.createObjectStore("kept");
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(new Error("This browser does not let the app store anything."));
  });

// Reads a value and, given `change`, replaces it in the same transaction.
export async function update(key, change) {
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

export const loadRestarts = async () => (await update("restarts")) ?? [];
export const noteRestart = (at) => update("restarts", (before = []) => [...before, at]);
