import { rmSync } from "node:fs";
import { endProcesses, GRACE_MS } from "./ending.ts";
import { daemonPrefix, homePrefix, MARK_VARIABLE } from "./marks.ts";

/** Where the sockets that lead into agents' loopbacks are. */
export function socketsFolder(home: string): string {
  return `${home}/ports`;
}

/** Ends the processes that earlier daemons of this home left behind. Call it at boot, while holding the home's lock. */
export function reapLeftovers(home: string): Promise<void> {
  rmSync(socketsFolder(home), { recursive: true, force: true });
  const ofHome = homePrefix(home);
  const ofThisDaemon = daemonPrefix(home);
  // If one of those very commands started this daemon, its mark is on the daemon and on the client that waits for it.
  const inherited = process.env[MARK_VARIABLE];
  return endProcesses(
    ({ mark }) => mark.startsWith(ofHome) && !mark.startsWith(ofThisDaemon) && mark !== inherited,
    GRACE_MS,
  );
}
