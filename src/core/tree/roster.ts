import { twinOf } from "../../base/files.ts";
import { formatUsd } from "../../base/format.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { Agent } from "../store/agents.ts";
import type { Tables } from "../store/tables.ts";
import { relativesOf } from "./addresses.ts";
import { envelope, label } from "./envelope.ts";
import { addressOf } from "./history.ts";
import { relationOf } from "./mail.ts";
import { lastOutcome } from "./outcomes.ts";
import { PLAN_ON } from "./planning.ts";
import { isBusy } from "./states.ts";

const SIBLINGS_INTRODUCED_MAX = 8;
const SUMMARY_CHARS_MAX = 300;
const ROSTER_CHARS_MAX = 1_000_000;

/** Off the lists: by someone's choice, or because it passed and has nothing left to merge or to show. */
export function isHidden(tables: Tables, agent: Agent): boolean {
  if (agent.state === "needs_input") return false;
  const { status, verdict } = agent.ended ?? {};
  const passed =
    agent.state === "idle" && status === "completed" && (verdict === "PASS" || verdict === "PASS WITH NOTES");
  const isDone = passed && agent.parentId !== null && agent.workspace.unmerged === 0;
  return agent.hidden ?? (isDone && tables.jobs.servicesOf(agent.id).length === 0);
}

/** The start of how a finished child ended, and the address of the whole. */
function summaryOf(tables: Tables, agent: Agent): string {
  const outcome = lastOutcome(tables, agent);
  const said = outcome && (outcome.cause ?? outcome.report?.summary ?? outcome.text);
  if (!said || !agent.ended) return "";
  const address = addressOf({ agentId: agent.id, seq: agent.ended.seq });
  return `\n${envelope("summary", { address }, oneLine(said, SUMMARY_CHARS_MAX))}`;
}

function describe(tables: Tables, agent: Agent, relation: string): string {
  const { workspace, ended } = agent;
  const isChild = relation === "child";
  const unread = isChild ? tables.mailbox.of(agent.id).filter(({ mail }) => mail.kind === "message").length : 0;
  const unmerged = workspace.unmerged > 0 ? ` with ${plural(workspace.unmerged, "unmerged file")}` : "";
  const facts = [
    agent.type,
    agent.state,
    ended && (ended.verdict ?? ended.status),
    formatUsd(agent.total.usd, agent.pricedUsd),
    workspace.kind === "worktree" ? `own worktree${unmerged}` : `in ${workspace.directory}`,
    workspace.host && `on the host ${workspace.host}`,
    unread > 0 && agent.state !== "starting" && `${plural(unread, "message")} waiting to be read`,
  ];
  return `${relation} ${label(agent)}: ${facts.filter(Boolean).join(", ")}${isChild ? summaryOf(tables, agent) : ""}`;
}

/** An agent's relatives and background commands, one a line, those at work first. */
export function roster(tables: Tables, agent: Agent, { all = false, charsMax = ROSTER_CHARS_MAX } = {}): string {
  const relatives = relativesOf(tables, agent);
  const listed = relatives.filter((other) => all || other.id === agent.parentId || !isHidden(tables, other));
  const lines: string[] = [];
  let room = charsMax;
  for (const other of listed.toSorted((a, b) => Number(isBusy(b.state)) - Number(isBusy(a.state)))) {
    const line = describe(tables, other, relationOf(other, agent));
    room -= line.length;
    if (room < 0) break;
    lines.push(line);
  }
  if (listed.length > lines.length)
    lines.push(`(${listed.length - lines.length} more are not shown; agent_list has them.)`);
  for (const job of tables.jobs.of(agent.id))
    lines.push(
      `${job.kind} ${label({ ...job, name: null, title: job.command })}: running${job.urls.map((url) => ` ${url}`).join("")}`,
    );
  if (relatives.length > listed.length)
    lines.push(`(${relatives.length - listed.length} hidden; all: true lists them.)`);
  return lines.join("\n") || "You have no parent, siblings or children.";
}

/** What a new agent is told of itself. It is mail, because ids, paths and dates must stay out of the shared prefix. */
export function introduction(tables: Tables, agent: Agent): string {
  const { root, mountedAt = root, kind, host } = agent.workspace;
  const asSeen = (path: string) => twinOf(path, root, mountedAt);
  const [directory, paths] = [asSeen(agent.workspace.directory), agent.workspace.paths?.map(asSeen)];
  const lines = [
    `Date: ${new Date(tables.now()).toISOString().slice(0, 10)}. ${host ? `Host: ${host}` : `Platform: ${process.platform}`}.`,
    `Directory: ${directory}${kind === "worktree" ? " (your own worktree; paths in your brief mean their copies here)" : ""}`,
  ];
  const owner = agent.parentId === null ? "the user's" : "your parent's";
  if (kind === "worktree") lines.push(`What is uncommitted there at first is ${owner}: do not reset or clean it.`);
  if (paths) lines.push(`You may edit only: ${paths.join(", ")}`);
  if (tables.profiles.get(agent.profile).planning) lines.push(PLAN_ON);
  if (agent.checkCommand) lines.push(`When you finish, Coppice runs this check: ${agent.checkCommand}`);
  if (agent.parentId === null) return lines.join("\n");
  const near = tables.agents.youngest(agent.parentId, SIBLINGS_INTRODUCED_MAX + 1);
  const siblings = near.filter((other) => other.id !== agent.id && other.state !== "closed").reverse();
  const more = near.length > SIBLINGS_INTRODUCED_MAX ? "; agent_list has them all" : "";
  lines.push(`You are ${agent.id}, a child of ${agent.parentId}.`);
  if (siblings.length > 0) lines.push(`Siblings: ${siblings.map(label).join(", ")}${more}.`);
  return lines.join("\n");
}
