// Reading Linux's /proc, where a process may end, or be another user's, at any read.
import { promises as fs } from "node:fs";
import { hasCode } from "../../../base/refusal.ts";

/** The ids of all processes, or the numbers in a folder of one, such as `PID/task` or `PID/fd`. */
export async function numbersInProc(folder = ""): Promise<string[]> {
  return (await unlessGone(fs.readdir(`/proc/${folder}`), [])).filter((name) => /^\d+$/.test(name));
}

/** Empty if it cannot be read. */
export function readProc(pid: string | number, file: string): Promise<string> {
  return unlessGone(fs.readFile(`/proc/${pid}/${file}`, "latin1"), "");
}

/** What each of a process's file descriptors leads to. */
export async function openFilesOf(pid: number): Promise<string[]> {
  const fds = await numbersInProc(`${pid}/fd`);
  return Promise.all(fds.map((fd) => unlessGone(fs.readlink(`/proc/${pid}/fd/${fd}`), "")));
}

/** The fields of proc_pid_stat(5) from the state on, since the name before it may hold anything. */
export function statFieldsOf(stat: string): string[] {
  return stat.slice(stat.lastIndexOf(")") + 2).split(" ");
}

async function unlessGone<Value>(reading: Promise<Value>, empty: Value): Promise<Value> {
  try {
    return await reading;
  } catch (error) {
    if (hasCode(error, "ENOENT", "ESRCH", "EACCES", "EPERM", "EINVAL")) return empty;
    throw error;
  }
}
