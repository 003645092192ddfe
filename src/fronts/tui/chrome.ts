// The lines around the transcript and the editor.

import { homedir } from "node:os";
import { visibleWidth } from "@earendil-works/pi-tui";
import { BUILD } from "../../base/build.ts";
import { isInside } from "../../base/files.ts";
import { formatDuration } from "../../base/format.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { grouped, listed, summaryOf } from "../view/agents.ts";
import { actionsOf, badgeOf, isBusy, nameOf } from "../view/labels.ts";
import { actionsFor } from "./actions.ts";
import type { App } from "./app.ts";
import { pickTree } from "./commands.ts";
import { agentLine, spentBy, stateOf, symbolOf } from "./draw/agents.ts";
import { BLANK, beside, dotted, fit, hang, hints, type Line, linesOf, rule, spread, wrap } from "./draw/lines.ts";
import { bold, dim, green, magenta, red, spinner, TONES, yellow } from "./draw/style.ts";
import { AgentList } from "./panels/agent-list.ts";
import { openWorkflows } from "./panels/workflow.ts";

const QUEUED_SHOWN_MAX = 3;
const TAIL_LINES_MAX = 8;
const NOTICE_LINES_MAX = 8;

export function drawWelcome({ launch }: App, width: number): Line[] {
  const { folder } = launch;
  const place = isInside(folder, homedir()) ? `~${folder.slice(homedir().length)}` : folder;
  const tips = {
    "/resume": "go back to an earlier conversation",
    "shift+tab": "plan first, and edit nothing",
    "ctrl+t": "see and steer every agent",
    "/help": "all keys and commands",
  };
  const lines = [
    "",
    `${green(" ╲│╱ ")}  ${bold("Coppice")} ${dim(BUILD.version)}`,
    `${green("╲╲│╱╱")}  ${dim(oneLine(place, 400))}`,
    `${yellow(" ▟█▙ ")}  ${dim("Agents go on when you leave, and lose nothing.")}`,
    "",
    ...Object.entries(tips).map(([key, does]) => `${key.padEnd(11)}${dim(does)}`),
  ];
  return linesOf(lines.map((line) => fit(`  ${line}`, width)));
}

/** The path from the root to the open agent, each step a link. */
export function drawHeader(app: App, agent: AgentView, width: number): Line {
  const path = [agent];
  for (let above = app.find(agent.parent); above; above = app.find(above.parent)) path.unshift(above);
  const right = agent.parent ? dotted(dim(oneLine(agent.type)), hints({ "ctrl+p": "parent" })) : "";
  const share = Math.max(6, Math.floor((width - visibleWidth(right) - 10) / path.length) - 3);
  const steps = path.map((each) => ({
    text: each === agent ? bold(nameOf(each)) : fit(dim(nameOf(each)), share),
    click: () => app.open(each),
  }));
  const { text, click } = beside(steps, dim(" › "));
  return { text: rule(text, width, dim, right), click: (event) => click?.({ ...event, x: event.x - 3 }) };
}

/** What the open agent is doing, or what can be done with it; then the messages that it has yet to read. */
export function drawActivity(app: App, width: number): Line[] {
  const { agent, outbox } = app;
  const stored = app.conversation?.live.unread.filter((row) => row.kind === "user") ?? [];
  const queued = [
    ...stored.map(({ text }) => ({ text, state: "queued" })),
    ...outbox.messages.filter(({ to }) => to === agent?.id).map(({ text }) => ({ text, state: "sending" })),
  ];
  const waiting = queued.slice(-QUEUED_SHOWN_MAX).map(({ text, state }) => ({
    text: spread(dim(`❯ ${oneLine(text, width)}`), dim(state), width),
  }));
  const state = agent && !app.isLost && app.requests.length === 0 ? stateLine(app, agent, width) : [];
  return [BLANK, ...(app.shell ? drawShell(app.shell, width) : state), ...waiting];
}

function drawShell({ command, since, tail }: NonNullable<App["shell"]>, width: number): Line[] {
  const right = dotted(dim(formatDuration(Math.max(0, Date.now() - since))), hints({ esc: "end it" }));
  // A progress bar writes its line again after each carriage return.
  const latest = Bun.stripANSI(tail)
    .replace(/(?<=^|\n)[^\n]*\r(?=[^\r\n])/g, "")
    .trimEnd();
  const output = latest ? wrap(latest, width - 2, dim).slice(-TAIL_LINES_MAX) : [];
  return linesOf([spread(`${spinner()} !${oneLine(command, width)}`, right, width), ...hang("  ", output)]);
}

function stateLine(app: App, agent: AgentView, width: number): Line[] {
  const { busySince, parent, resumable } = agent;
  if (busySince === null && !parent && !resumable) {
    const unmerged = app.agents.filter((each) => actionsOf(each).includes("merge")).length;
    const text = spread(yellow(`The work of ${plural(unmerged, "agent")} is not merged.`), dim("/diff /merge"), width);
    return unmerged > 0 ? [{ text }] : [];
  }
  const state = `${symbolOf(badgeOf(agent))} ${stateOf(agent)}`;
  const actions = actionsFor(agent);
  const commands = actions.map(({ command }) => `/${command}`).join(" ");
  if (busySince === null) return [{ text: spread(dotted(state, spentBy(agent)), dim(commands), width) }];
  const halt = agent.state === "waiting" || !agent.traits.converses ? { "/stop": "stops it" } : { esc: "interrupt" };
  return [
    { text: spread(state, dotted(dim(formatDuration(Math.max(0, Date.now() - busySince))), hints(halt)), width) },
  ];
}

/** The other agents that need the user or are at work, as far as there is room. */
export function drawActiveAgents(app: App, width: number, height: number): Line[] {
  if (height <= 0) return [];
  const others = grouped(listed(app.agents))
    .flatMap(({ group, agents }) => (group === "Needs attention" || group === "Running" ? agents : []))
    .filter((agent) => agent !== app.agent && agent.parent !== null);
  return others.slice(0, height).map((agent) => ({
    text: `  ${agentLine(agent, width - 2)}`,
    click: () => app.open(agent),
  }));
}

export function drawNotice({ notice }: App, width: number): Line[] {
  if (!notice) return [];
  const lines = wrap(notice.text, width - 2, TONES[notice.tone]);
  const shown = lines.length > NOTICE_LINES_MAX ? [...lines.slice(0, NOTICE_LINES_MAX - 1), dim("…")] : lines;
  return linesOf(hang("  ", shown));
}

export function drawFooter(app: App, width: number): Line {
  if (app.isLost) return { text: fit(red("✗ Lost the daemon. Reconnecting; nothing that you send is lost."), width) };
  const { agents, workflows, needsInput, cost } = summaryOf(app.agents);
  const click = () => app.toggle(AgentList);
  const showWorkflow = () => app.attempt(() => openWorkflows(app));
  const others = app.requestsElsewhere;
  const parts = [
    { text: agents ?? "", click },
    { text: workflows ?? "", click: showWorkflow },
    { text: yellow(needsInput ?? ""), click },
    {
      text: others.length > 0 ? yellow(`? ${others.length} in /resume`) : "",
      click: () => app.attempt(() => pickTree(app)),
    },
    { text: app.agent ? cost : "", click },
    { text: hints({ "ctrl+t": "agents" }), click },
    { text: hints({ "ctrl+g": workflows && "steps" }), click: showWorkflow },
  ].filter(({ text }) => text);
  const mark = app.agents.some(isBusy) ? spinner() : " ";
  const left = beside(
    parts.map((part, index) => (index === 0 ? { ...part, text: `${mark} ${part.text}` } : part)),
    dim(" · "),
  );
  const { model, effort, planning } = app.agent ?? { ...app.next, model: app.next.model ?? app.defaultModel };
  const modes = dotted(planning && magenta("plan mode"), app.launch.auto && yellow("auto"));
  const right = fit(
    dotted(modes, dim(oneLine(model ?? "")), effort && dim(effort)),
    width - visibleWidth(left.text) - 2,
  );
  return { text: spread(left.text, right, width), click: left.click };
}
