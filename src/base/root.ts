import { resolve } from "node:path";

/** A path in the installed package. A bundle does not know where it is, so the launcher tells it. */
export function packageRoot(path = ""): string {
  return resolve(process.env.COPPICE_ROOT ?? resolve(import.meta.dirname, "../.."), path);
}
