import { join } from "node:path";
import { loadText, writePrivately } from "./files.ts";

/**
 * What the store keeps in place of the SHA-256 of something secret. The key is in a file of its own, so whoever has
 * only the store cannot test guesses against it. If the file is lost a new key is made, and no old fingerprint matches.
 */
export function fingerprintOf(home: string, digest: string): string {
  return new Bun.CryptoHasher("sha256", keyIn(home)).update(digest).digest("hex");
}

function keyIn(home: string): string {
  const path = join(home, "fingerprint.key");
  const stored = loadText(path)?.text.trim();
  if (stored) return stored;
  const key = crypto.getRandomValues(new Uint8Array(32)).toHex();
  writePrivately(path, `${key}\n`);
  return key;
}
