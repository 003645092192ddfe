import type { ToolCallStatus } from "@agentclientprotocol/sdk";
import type { AgentView } from "../../client/api.ts";
import { badgeOf, costOf, detailOf, isBusy, nameOf } from "../view/labels.ts";
import { literal } from "./content.ts";
import type { Editor } from "./editor.ts";

interface Shown {
  toolCallId: string;
  busy: boolean;
  /** Its last update, as JSON. */
  last?: string;
}

/** Shows each agent below the root as a tool call that lasts while it works. One that is woken again gets a new call. */
export class Children {
  private readonly agents = new Map<string, AgentView>();
  private readonly changed = new Set<string>();
  private readonly shown = new Map<string, Shown>();
  /** By id, the time that it had been busy. */
  private readonly skipped = new Map<string, number>();
  private shownUntil = 0;

  constructor(private readonly editor: Editor) {}

  update(agents: AgentView[]): void {
    for (const agent of agents) {
      if (agent.parent === null || agent.updatedAt < (this.agents.get(agent.id)?.updatedAt ?? 0)) continue;
      this.agents.set(agent.id, agent);
      this.changed.add(agent.id);
    }
    this.showUntil(this.shownUntil);
  }

  /** For an editor that has the history already: an agent that is quiet now appears only if it works again. */
  skipQuiet(agents: AgentView[]): void {
    this.shownUntil = Date.now();
    for (const agent of agents) if (!isBusy(agent)) this.skipped.set(agent.id, agent.busyMs);
  }

  /** A child appears once the root's transcript has been shown up to its start, and so below the words that led to it. */
  showUntil(time: number): void {
    this.shownUntil = time;
    for (const id of this.changed) {
      const agent = this.agents.get(id);
      const top = agent && this.lineOf(agent)[0];
      if (!agent || !top || top.createdAt > time) continue;
      this.changed.delete(id);
      this.show(agent);
    }
  }

  /** From the root's child down to this agent. */
  private lineOf(agent: AgentView): AgentView[] {
    const parent = this.agents.get(agent.parent ?? "");
    return parent ? [...this.lineOf(parent), agent] : [agent];
  }

  private show(agent: AgentView): void {
    const busy = isBusy(agent);
    if (!busy && this.skipped.get(agent.id) === agent.busyMs) return;
    const earlier = this.shown.get(agent.id);
    const shown = earlier && (earlier.busy || !busy) ? earlier : { toolCallId: `${agent.id} ${agent.updatedAt}`, busy };
    const call = {
      toolCallId: shown.toolCallId,
      title: `${this.lineOf(agent).map(nameOf).join(" › ")} · ${badgeOf(agent).label}`,
      status: statusOf(agent),
      content: literal([agent.id, agent.type, costOf(agent), detailOf(agent)].filter(Boolean).join(" · ")),
    };
    const last = JSON.stringify(call);
    this.shown.set(agent.id, { toolCallId: shown.toolCallId, busy, last });
    if (shown !== earlier) this.editor.update({ sessionUpdate: "tool_call", name: "agent", kind: "other", ...call });
    else if (last !== earlier.last) this.editor.update({ sessionUpdate: "tool_call_update", ...call });
  }
}

function statusOf(agent: AgentView): ToolCallStatus {
  if (isBusy(agent)) return "in_progress";
  return agent.status === "completed" && agent.verdict !== "FAIL" ? "completed" : "failed";
}
