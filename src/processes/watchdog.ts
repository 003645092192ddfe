// One shell that is told which process groups are alive. Its input closes when this process dies, however it dies,
// and it then ends those groups. It has a session of its own, so a signal to our group does not take it too.
import type { Subprocess } from "bun";
import { hasCode } from "../base/refusal.ts";

const SCRIPT = `
while read -r change group; do
  if [ "$change" = + ]; then groups[group]=-$group; else unset "groups[group]"; fi
done
kill -TERM -- "\${groups[@]}" || exit 0
sleep 0.5
kill -KILL -- "\${groups[@]}"`;

const groups = new Set<number>();
let watchdog: Subprocess<"pipe", "ignore", "ignore"> | undefined;

export function watch(group: number): void {
  groups.add(group);
  if (watchdog) tell(`+ ${group}\n`);
  else start();
}

export function unwatch(group: number): void {
  if (groups.delete(group)) tell(`- ${group}\n`);
}

function start(): void {
  watchdog = Bun.spawn(["bash", "--norc", "-c", SCRIPT, "coppice-watchdog"], {
    cwd: "/",
    env: { PATH: "/usr/bin:/bin:/usr/local/bin:/run/current-system/sw/bin" },
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
    onExit() {
      watchdog = undefined;
      if (groups.size > 0) start();
    },
  });
  watchdog.unref();
  tell([...groups].map((group) => `+ ${group}\n`).join(""));
}

async function tell(lines: string): Promise<void> {
  try {
    watchdog?.stdin.write(lines);
    await watchdog?.stdin.flush();
  } catch (error) {
    // It was killed. Its successor is told every group.
    if (!hasCode(error, "EPIPE", "ECONNRESET")) throw error;
  }
}
