import { sleep, systemClock } from "../../../base/clock.ts";
import { plural } from "../../../base/text.ts";
import type { Calls } from "../../../client/api.ts";
import { signal } from "../../../host/local/processes/ending.ts";
import { command, json, usageError } from "../command.ts";
import { report } from "../output.ts";

const LEAVE_MS_MAX = 30_000;

const isAlive = (pid: number) => signal(pid, 0);

/** Makes the daemon leave, and waits for that. */
export async function stopDaemon(client: Calls): Promise<{ pid: number; running: boolean }> {
  const { pid } = await client.call("shutdown", {});
  for (let waitedMs = 0; isAlive(pid) && waitedMs < LEAVE_MS_MAX; waitedMs += 10) await sleep(systemClock, 10);
  return { pid, running: isAlive(pid) };
}

export const daemon = command({
  name: "daemon",
  usage: "[status|start|stop]",
  summary: "See or stop the daemon; it starts and leaves by itself",
  details: "Stopping it suspends runs, and the next command continues them. To stop agents, use `coppice stop`.",
  options: { json },
  async run({ args: [verb = "status"], options, client }) {
    if (!["status", "start", "stop"].includes(verb)) throw usageError("Usage: coppice daemon [status|start|stop].");
    if (verb !== "start" && !(await client.isRunning()))
      return report(options.json, { running: false }, () => "No daemon is running.");
    if (verb === "stop") {
      const { pid, running } = await stopDaemon(client);
      return report(options.json, { running }, () =>
        running ? `The daemon (pid ${pid}) is still leaving.` : "The daemon has left.",
      );
    }
    const status = { running: true, ...(await client.call("status", {})) };
    return report(
      options.json,
      status,
      ({ version, pid, home, busy }) => `Daemon ${version}, pid ${pid}, in ${home}: ${plural(busy, "agent")} busy.`,
    );
  },
});
