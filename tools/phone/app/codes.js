// Recovery codes. Only their hashes are kept.
const LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

export function newCode() {
  const letters = [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => LETTERS[byte % LETTERS.length]);
  return letters.join("").match(/..../g).join("-");
}

// Whatever the case and spacing, and with the letters that are mistaken for digits.
export async function hashOf(typed) {
  const plain = typed
    .normalize("NFKC")
    .toUpperCase()
    .replace(/[^0-9A-Z]/g, "")
    .replace(/[IL]/g, "1")
    .replace(/O/g, "0");
  return new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(plain))).join();
}
