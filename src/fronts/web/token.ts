// The token arrives in a link's fragment, which no server is sent. It is kept in this origin's storage and not in a
// cookie, which every other port of 127.0.0.1 would be sent too.

const KEY = "token";

const tokenInLink = () => new URLSearchParams(location.hash.slice(1)).get(KEY);

export const token = tokenInLink() ?? localStorage.getItem(KEY) ?? "";

let isKept = false;

/** Call when the daemon has accepted it and no sooner, so that a bad link cannot replace a good token. */
export function keepToken(): void {
  if (isKept) return;
  isKept = true;
  localStorage.setItem(KEY, token);
  if (tokenInLink() === token) history.replaceState(history.state, "", location.pathname + location.search);
}

/** While the daemon is away, a reload could run the page of whoever has taken its port, which would read the storage. */
export function unstoreToken(): void {
  isKept = false;
  localStorage.removeItem(KEY);
}

/** Whether a listener's answer to a challenge shows that it has the token already. */
export async function isProof(challenge: string, proof: unknown): Promise<boolean> {
  const encoder = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", encoder.encode(token), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  const expected = new Uint8Array(await crypto.subtle.sign("HMAC", key, encoder.encode(challenge)));
  return proof === Array.from(expected, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// Pasting a link over the same page does not load it again.
addEventListener("hashchange", () => tokenInLink() && location.reload());
