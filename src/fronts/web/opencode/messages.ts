import { useRef, useState } from "preact/hooks";
import type { Page } from "../../../watch/conversation.ts";
import type { Depth } from "../../../watch/watch.ts";
import { calls } from "../calls.ts";
import { useQuery } from "../hooks.ts";
import type { Watched } from "./parts.tsx";

export interface Messages {
  /** All that has been read. It stays when the server is lost. */
  held?: Page;
  depth?: Depth;
  /** Why the latest could not be read. */
  error?: unknown;
  loadEarlier(): Promise<void>;
}

/** The latest page replaces what it overlaps. If it overlaps nothing, there may be a gap before it, so it stands alone. */
function withLatest(held: Page | undefined, latest: Page): Page {
  const overlap = held?.messages.findIndex(({ id }) => id === latest.messages[0]?.id) ?? -1;
  if (!held || overlap <= 0) return latest;
  return { messages: [...held.messages.slice(0, overlap), ...latest.messages], earlier: held.earlier };
}

/** Reads the end of a conversation again for as long as it may be changing. */
export function useMessages({ server, branches, beat }: Watched, id: string): Messages {
  const { current: kept } = useRef<{ latest?: Page & { depth?: Depth }; held?: Page; error?: unknown }>({});
  const [, redraw] = useState({});
  const { state, updatedAt } = branches.get(id) ?? {};
  const isAtRest = !kept.error && state !== "running" && state !== "interrupted" && state !== "unknown";
  const { answer, error } = useQuery("openCodeTranscript", { server, id }, isAtRest ? `${state} ${updatedAt}` : beat);
  kept.error = error;
  if (answer && answer !== kept.latest) {
    kept.latest = answer;
    kept.held = withLatest(kept.held, answer);
  }
  async function loadEarlier() {
    const before = kept.held?.earlier;
    const page = await calls.call("openCodeTranscript", { server, id, before });
    if (!kept.held || kept.held.earlier !== before) return;
    kept.held = { messages: [...page.messages, ...kept.held.messages], earlier: page.earlier };
    redraw({});
  }
  return { held: kept.held, depth: kept.latest?.depth, error, loadEarlier };
}
