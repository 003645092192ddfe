import { endProcesses, GRACE_MS } from "./ending.ts";
import { daemonPrefix, homePrefix, MARK_VARIABLE } from "./marks.ts";

/** Ends the processes that earlier daemons of this home left behind. Call it only while holding the home's lock. */
export function reapLeftovers(home: string): Promise<void> {
  const ofHome = homePrefix(home);
  const ofThisDaemon = daemonPrefix(home);
  // If one of those very commands started this daemon, its mark is on the daemon and on the client that waits for it.
  const inherited = process.env[MARK_VARIABLE];
  return endProcesses(
    ({ mark }) => mark.startsWith(ofHome) && !mark.startsWith(ofThisDaemon) && mark !== inherited,
    GRACE_MS,
  );
}
