import { formatDuration } from "../../base/format.ts";
import { oneLine } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { treeRows } from "../view/agents.ts";
import { badgeOf, costOf, detailOf, elapsedMs, nameOf } from "../view/labels.ts";
import { type Paint, table } from "./output.ts";

/** Agents as a tree, one a line: name, id, state, time, cost and current tool. */
export function agentLines(agents: AgentView[], paint: Paint, nameChars = 44): string[] {
  const now = Date.now();
  const rows = treeRows(agents).map(({ agent, branch }) => {
    const { symbol, label, tone } = badgeOf(agent);
    return [
      `${paint("dim", branch)}${paint(tone, symbol)} ${oneLine(nameOf(agent), Math.max(12, nameChars - branch.length))}`,
      paint("dim", agent.id),
      paint(tone, label),
      paint("dim", formatDuration(elapsedMs(agent, now))),
      paint("dim", costOf(agent)),
      detailOf(agent),
    ];
  });
  return table(rows);
}
