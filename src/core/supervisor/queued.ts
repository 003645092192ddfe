import type { Feed } from "./feed.ts";

const QUEUED = "queued until a processor is free";

/** Shows what holds an agent up and then, given null, what was shown before, unless something newer is. */
export function showsHeld(feed: Feed, agentId: string): (reason: string | null) => void {
  let before: string | null = null;
  let last: string | null = null;
  return (reason) => {
    const shown = feed.activityOf(agentId);
    const isOurs = last !== null && shown === last;
    if (reason === null && isOurs) feed.show(agentId, before);
    if (reason !== null && !isOurs && !feed.isHeld(agentId)) before = shown;
    if (reason !== null) feed.show(agentId, reason, "held");
    last = reason;
  };
}

/** Shows that an agent's command waits for its turn. */
export function showsQueued(feed: Feed, agentId: string): (isQueued: boolean) => void {
  const show = showsHeld(feed, agentId);
  return (isQueued) => show(isQueued ? QUEUED : null);
}
