import { resolve } from "node:path";

/** A path in the installed package. A bundle does not know where it is, so the launcher tells it. */
export function packageRoot(path = ""): string {
  return resolve(process.env.COPPICE_ROOT ?? resolve(import.meta.dirname, "../.."), path);
}

/** The command line that runs `script`, with nothing loaded from the folder that it starts in. */
export function bunRunning(script: string, bun = process.execPath): string[] {
  return [bun, "--no-env-file", "--config=/dev/null", "--no-install", "--smol", script];
}
