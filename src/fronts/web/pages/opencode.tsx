import { useRef, useState } from "preact/hooks";
import type { WatchRow } from "../../../watch/derive.ts";
import { type Branch, branchesOf, hasWork } from "../../view/opencode.ts";
import { usePolling, useQuery } from "../hooks.ts";
import { ConversationPage } from "../opencode/conversation.tsx";
import { ListPage } from "../opencode/list.tsx";
import type { Watched } from "../opencode/parts.tsx";

/**
 * Rows come with the latest active first. Here each keeps its place among those already shown. New ones go on top, and
 * among them those with work come first.
 */
function useSteadyBranches(rows: WatchRow[]): Map<string, Branch> {
  const places = useRef(new Map<string, number>());
  const placeOf = (branch: Branch) => places.current.get(branch.id) ?? (hasWork(branch) ? -2 : -1);
  const ordered = [...branchesOf(rows).values()].sort((a, b) => placeOf(a) - placeOf(b));
  places.current = new Map(ordered.map(({ id }, place) => [id, place]));
  return branchesOf(ordered);
}

/** The list, or with `id` one conversation. They share one reading of the server. */
export function OpenCodePage({ server, id, tab }: { server: string; id: string; tab: string }) {
  const [steered, setSteered] = useState(0);
  const beat = usePolling();
  const { answer, error } = useQuery("opencode", { server }, `${beat} ${steered}`);
  const branches = useSteadyBranches(answer?.rows ?? []);
  const watched: Watched = { server, watch: answer, error, branches, beat, onSteered: () => setSteered(steered + 1) };
  return id ? <ConversationPage watched={watched} id={id} tab={tab} /> : <ListPage watched={watched} />;
}
