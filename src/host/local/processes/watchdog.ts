// One shell that is told which process groups are alive. Its input closes when this process dies, however it dies,
// and it then ends those groups. It has a session of its own, so a signal to our group does not take it too.

import { closeSync, writeSync } from "node:fs";
import { hasCode } from "../../../base/refusal.ts";
import { SYSTEM_PATH } from "../overlay.ts";
import { openPipe } from "./pipe.ts";

const SCRIPT = `
while read -r change what; do
  case $change in
    +) groups[what]=-$what ;;
    -) unset "groups[what]" ;;
    !) last+="$what;" ;;
  esac
done
kill -TERM -- "\${groups[@]}" && sleep 0.5 && kill -KILL -- "\${groups[@]}"
eval "$last"`;

const groups = new Set<number>();
const lastCommands = new Set<string>();
/** Where the watchdog is told, while there is one. */
let inputFd: number | undefined;

export function watch(group: number): void {
  groups.add(group);
  if (inputFd === undefined) start();
  else tell(`+ ${group}\n`);
}

export function unwatch(group: number): void {
  if (groups.delete(group)) tell(`- ${group}\n`);
}

/** Has one line of bash run after this process and its groups have ended. */
export function runAfterExit(command: string): void {
  if (lastCommands.has(command)) return;
  lastCommands.add(command);
  tell(`! ${command}\n`);
}

function start(): void {
  const { readFd, writeFd } = openPipe();
  try {
    Bun.spawn(["bash", "--norc", "-c", SCRIPT, "coppice-watchdog"], {
      cwd: "/",
      env: { PATH: SYSTEM_PATH },
      stdio: [readFd, "ignore", "ignore"],
      detached: true,
      onExit() {
        closeSync(writeFd);
        inputFd = undefined;
        if (groups.size > 0) start();
      },
    }).unref();
  } catch (error) {
    closeSync(writeFd);
    throw error;
  } finally {
    closeSync(readFd);
  }
  inputFd = writeFd;
  tell([...groups].map((group) => `+ ${group}\n`).join(""));
  tell([...lastCommands].map((command) => `! ${command}\n`).join(""));
}

function tell(lines: string): void {
  try {
    if (inputFd !== undefined) writeSync(inputFd, lines);
  } catch (error) {
    // It was killed. Its successor is told every group.
    if (!hasCode(error, "EPIPE")) throw error;
  }
}
