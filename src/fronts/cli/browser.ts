import { spawn } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { Env } from "../../base/env.ts";
import { homeOf } from "../../base/home.ts";
import { printable } from "../../base/text.ts";
import { note } from "./output.ts";

function openerOf(env: Env): string | undefined {
  if (env.BROWSER) return env.BROWSER === "none" ? undefined : env.BROWSER;
  if (process.platform === "darwin") return "open";
  return env.DISPLAY || env.WAYLAND_DISPLAY ? "xdg-open" : undefined;
}

/**
 * Shows a link in the user's browser, and resolves with whether one was started. Every user of the machine
 * can read a command line, so the browser is given a private file that leads to the link, and never the token itself.
 */
export function openBrowser(url: string, env = process.env as Env): Promise<boolean> {
  const opener = openerOf(env);
  if (!opener) return Promise.resolve(false);
  const path = join(homeOf(env), "open-hub.html");
  const link = Bun.escapeHTML(url);
  const page = `<!doctype html><meta http-equiv="refresh" content="0;url=${link}"><a href="${link}">Open Coppice</a>\n`;
  writeFileSync(path, page, { mode: 0o600 });
  const child = spawn(opener, [pathToFileURL(path).href], { env, detached: true, stdio: "ignore" });
  child.unref();
  return new Promise((resolve) => child.on("spawn", () => resolve(true)).on("error", () => resolve(false)));
}

/** Shows each address that a sign-in gives, and resolves when that has ended. */
export async function followSignIn(steps: AsyncIterable<{ url: string }>): Promise<void> {
  for await (const { url } of steps) {
    note(`Sign in at this address, in a browser on this machine:\n${printable(url)}`);
    await openBrowser(url);
  }
}
