// The commands that show figures, or take a conversation out of the UI.

import { writeFile } from "node:fs/promises";
import { getNativeClipboard } from "@earendil-works/pi-tui";
import { formatDuration, formatTokens, formatUsage, formatUsd } from "../../base/format.ts";
import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";
import { oneLine, plural, printable } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { treeRows } from "../view/agents.ts";
import { exportAgents, toMarkdown } from "../view/export.ts";
import { elapsedMs, nameOf } from "../view/labels.ts";
import type { App } from "./app.ts";
import { dotted, hang, spread, wrap } from "./draw/lines.ts";
import { bold, cyan, dim, green, red } from "./draw/style.ts";
import { Pager } from "./panels/pager.ts";
import { resolveTyped } from "./paths.ts";

const TABLE_COLUMNS_MAX = 100;
const BAR_COLUMNS_MAX = 60;

type Block = (width: number) => string[];

function showPage(app: App, title: string, blocks: Block[]): void {
  app.show(new Pager(title, blocks, (block, width) => block(Math.min(width, TABLE_COLUMNS_MAX))));
}

const gap: Block = () => [];

function line(left: string, right: string): Block {
  return (width) => [spread(left, right, width)];
}

export async function showContext(app: App, agent: AgentView): Promise<void> {
  const { model, windowTokens, compactsAtTokens, usedTokens, parts } = await app.calls.call("contextUsage", {
    target: agent.id,
  });
  const share = (tokens: number) => `${Math.round((tokens / windowTokens) * 100)}%`;
  const bar: Block = (width) => {
    const columns = Math.min(width, BAR_COLUMNS_MAX);
    const used = Math.min(columns, Math.ceil((usedTokens / windowTokens) * columns));
    return [cyan("█".repeat(used)) + dim("░".repeat(columns - used))];
  };
  const rows = [...parts, { name: "Free", tokens: Math.max(0, windowTokens - usedTokens) }];
  const advice = `The parts are estimates. The history is summarized at ${formatTokens(compactsAtTokens)} tokens, or sooner with /compact.`;
  showPage(app, `Context of ${nameOf(agent)}`, [
    gap,
    line(
      bold(`${formatTokens(usedTokens)} of ${formatTokens(windowTokens)} tokens (${share(usedTokens)})`),
      dim(oneLine(model)),
    ),
    bar,
    gap,
    ...rows.map(({ name, tokens }) => line(name, `${formatTokens(tokens)}${dim(share(tokens).padStart(6))}`)),
    gap,
    (width) => wrap(advice, width, dim),
  ]);
}

export function showCost(app: App, root: AgentView): void {
  const figures = (...cells: string[]) => cells.map((text) => text.padStart(9)).join("");
  const agents = treeRows(app.agents).map(({ agent, branch }) => {
    const { input, output, cacheRead, cacheWrite, usd } = agent.usage;
    const tokens = [input + cacheWrite, cacheRead, output].map(formatTokens);
    return line(dim(branch) + nameOf(agent), figures(...tokens, formatUsd(usd)));
  });
  showPage(app, `Cost of ${nameOf(root)}`, [
    gap,
    line(bold(formatUsage(root.total, root.pricedUsd)), dim(formatDuration(elapsedMs(root, Date.now())))),
    gap,
    line(dim("Each agent's own"), dim(figures("input", "cached", "output", "cost"))),
    ...agents,
  ]);
}

const SERVER_STYLES = { connected: green, failed: red, off: dim };

export async function showServers(app: App): Promise<void> {
  app.say("Asking the MCP servers…", "busy");
  const servers = await app.calls.call("mcpServers", { target: app.agent?.id });
  if (servers.length === 0) return app.say("No MCP server is set up. Add one under `mcpServers` in your settings.");
  app.notice = undefined;
  const blocks = servers.flatMap(({ name, state, tools, problems }): Block[] => [
    gap,
    line(
      dotted(bold(oneLine(name)), SERVER_STYLES[state](state)),
      state === "connected" ? plural(tools.length, "tool") : "",
    ),
    ...[...problems, tools.join(", ")].filter(Boolean).map(
      (text): Block =>
        (width) =>
          hang("  ", wrap(text, width - 2, dim)),
    ),
  ]);
  showPage(app, "MCP servers", blocks);
}

/** The open agent's last reply, as the Markdown that it wrote. */
export function lastReply(app: App): string | undefined {
  return app.conversation?.live.rows.flatMap((row) => (row.kind === "text" ? row.text : [])).at(-1);
}

/** OSC 52 also crosses SSH, and the system's own clipboard serves the terminals that lack it. */
export async function putInClipboard(app: App, text: string): Promise<void> {
  const safe = printable(text);
  app.tui.terminal.write(`\x1b]52;c;${Buffer.from(safe).toBase64()}\x07`);
  await getNativeClipboard()
    ?.setText?.(safe)
    .catch((error) => {
      const advice = "It was copied even so if your terminal supports OSC 52.";
      throw new Refusal("no_clipboard", `Cannot write to the system's clipboard: ${messageOf(error)}. ${advice}`);
    });
}

export async function copyText(app: App, text: string): Promise<void> {
  await putInClipboard(app, text);
  app.say(`Copied the last reply, ${plural(text.split("\n").length, "line")}.`, "good");
}

export async function exportTree(app: App, root: AgentView, name: string): Promise<void> {
  const stamp = new Date().toISOString().slice(0, 19).replace(/\D/g, "");
  const given = name.replace(/^(["'])(.*)\1$/, "$2");
  const path = resolveTyped(app.launch.folder, given || `coppice-${root.id}-${stamp}.md`);
  const agents = await exportAgents(app.calls, root.id);
  const text = /\.json$/i.test(path) ? `${JSON.stringify(agents, null, 2)}\n` : toMarkdown(agents);
  await writeFile(path, text, { flag: "wx", mode: 0o600 }).catch((error) => {
    const why = hasCode(error, "EEXIST") ? "it exists already" : messageOf(error);
    throw new Refusal("usage", `Cannot write ${path}: ${why}. Give /export another name.`);
  });
  app.say(`Exported ${plural(agents.length, "agent")} to ${path}`, "good");
}
