import type { Feed } from "./feed.ts";

const QUEUED = "queued until a processor is free";

/** Shows that an agent's command waits for its turn, and then what was shown before, unless something newer is. */
export function showsQueued(feed: Feed, agentId: string): (isQueued: boolean) => void {
  let before: string | null = null;
  return (isQueued) => {
    const shown = feed.activityOf(agentId);
    if (isQueued && shown !== QUEUED) {
      before = shown;
      feed.show(agentId, QUEUED, "held");
    } else if (!isQueued && shown === QUEUED) feed.show(agentId, before);
  };
}
