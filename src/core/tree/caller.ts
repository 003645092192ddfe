/** Who is acting. The transport says so, never the input. */
export type Caller = { kind: "user"; folder?: string } | { kind: "agent"; id: string };

export function isParentOf(caller: Caller, agent: { parentId: string | null }): boolean {
  return caller.kind === "agent" && caller.id === agent.parentId;
}
