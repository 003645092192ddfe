import { join, resolve } from "node:path";
import type { Env } from "./env.ts";
import { Refusal } from "./refusal.ts";

export function homeOf(env: Env): string {
  if (env.COPPICE_HOME) return resolve(env.COPPICE_HOME);
  const data = env.XDG_DATA_HOME || (env.HOME && join(env.HOME, ".local/share"));
  if (!data) throw new Refusal("no_home", "Coppice has nowhere to keep its data. Set HOME or COPPICE_HOME.");
  return resolve(data, "coppice");
}

export function socketOf(home: string): string {
  return join(home, "daemon.sock");
}

export function logOf(home: string): string {
  return join(home, "daemon.log");
}
