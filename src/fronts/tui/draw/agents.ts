// An agent as a line of a list, and as a card in its parent's transcript.
import { formatDuration } from "../../../base/format.ts";
import { oneLine } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { badgeOf, costOf, detailOf, elapsedMs, nameOf, type StatusBadge } from "../../view/labels.ts";
import { cell, dotted, spread } from "./lines.ts";
import { bold, dim, plain, spinner, TONES } from "./style.ts";

const LABEL_COLUMNS = "PASS WITH NOTES".length;
const NAME_COLUMNS_MAX = 48;

export function symbolOf({ symbol, label, tone }: StatusBadge): string {
  return label === "running" ? spinner() : TONES[tone](symbol);
}

function labelOf({ label, tone }: StatusBadge): string {
  return TONES[tone](label);
}

export function stateOf(agent: AgentView): string {
  return dotted(labelOf(badgeOf(agent)), dim(detailOf(agent)));
}

export function spentBy(agent: AgentView): string {
  return dim(`${formatDuration(elapsedMs(agent, Date.now()))} · ${costOf(agent)}`);
}

interface Listed {
  /** Styled, and safe to print. */
  name: string;
  standing: StatusBadge;
  detail: string;
  branch?: string;
  agent?: AgentView;
}

/** In columns: name, status, detail, and the agent's time and cost. */
export function statusLine({ name, standing, detail, branch = "", agent }: Listed, width: number): string {
  const first = cell(
    `${dim(branch)}${symbolOf(standing)} ${name}`,
    Math.min(NAME_COLUMNS_MAX, Math.floor(width * 0.36)),
  );
  const spent = agent && formatDuration(elapsedMs(agent, Date.now())) + costOf(agent).padStart(9);
  return spread(`${first} ${cell(labelOf(standing), LABEL_COLUMNS)} ${dim(detail)}`, dim(spent ?? ""), width);
}

export function agentLine(agent: AgentView, width: number, { branch = "", style = plain } = {}): string {
  const detail = agent.hidden ? "hidden" : detailOf(agent);
  return statusLine({ name: style(nameOf(agent)), standing: badgeOf(agent), detail, branch, agent }, width);
}

export function agentCard(agent: AgentView, width: number): string[] {
  const standing = badgeOf(agent);
  const bar = TONES[standing.tone]("┃");
  return [
    spread(`${bar} ${symbolOf(standing)} ${bold(nameOf(agent))} ${dim(oneLine(agent.type))}`, spentBy(agent), width),
    spread(`${bar}   ${stateOf(agent)}`, dim("open ›"), width),
  ];
}
