// The list of workers.
import { createEffect, createMemo, createSignal } from "solid-js";
import { formatDuration } from "../../base/format.ts";
import { oneLine } from "../../base/text.ts";
import type { AgentView, RequestView } from "../../client/api.ts";
import { grouped, listed } from "../view/agents.ts";
import { badgeOf, costOf, detailOf, elapsedMs, nameOf } from "../view/labels.ts";
import { askerOf, linesOf } from "../view/requests.ts";
import { offerActions } from "./actions.ts";
import { answerRequest } from "./requests.ts";
import { attempt, repeat, type Step, type Ui } from "./ui.ts";
import { frame, input, type PickerLine, picker, ticker } from "./widgets.ts";
import { openWorker } from "./worker-page.ts";
import { openWorkflow } from "./workflow-page.ts";

export const COMMAND = { id: "coppice.list", title: "Coppice: list workers", slash: "coppice", key: "<leader>j" };

/** Around the rows: the dialog's own margin, the title, the search and the hints. */
const CHROME_ROWS = 10;

/** Each action leads back to it. */
export async function openList(ui: Ui): Promise<void> {
  if (ui.isListOpen) return;
  if (agentsOf(ui).length === 0) return ui.screen.toast("No worker has been started here.", "info");
  ui.isListOpen = true;
  await attempt(ui, () => repeat(ui, () => ui.screen.dialog<Step>((finish) => list(ui, finish))));
  ui.isListOpen = false;
}

/** Tells of each new request, for as long as what is being rendered lasts. */
export function announceRequests({ screen, workers }: Ui): void {
  const told = new Set<string>();
  const isInOwnPrompt = ({ agent, root, ask }: RequestView) =>
    agent === root && ask.kind === "permission" && !ask.personOnly;
  createEffect(() => {
    const fresh = workers.requests().filter((request) => !told.has(request.id) && !isInOwnPrompt(request));
    for (const { id } of fresh) told.add(id);
    if (fresh[0]) screen.toast(`${askerOf(fresh[0])} needs your answer: /${COMMAND.slash}`, "warning");
  });
}

/** Those in view, and whichever of another conversation asks something. */
function agentsOf({ workers }: Ui): AgentView[] {
  const inView = new Set(workers.inView());
  return workers.known().filter((agent) => inView.has(agent) || workers.requestOf(agent.id));
}

function list(ui: Ui, finish: (step?: Step) => void): object {
  const { calls, screen, workers } = ui;
  const [query, setQuery] = createSignal("");
  const [showHidden, setShowHidden] = createSignal(false);
  const now = ticker(1000, () => true);
  const all = createMemo(() => agentsOf(ui));
  const lines = () => linesFor(ui, listed(all(), { query: query(), showHidden: showHidden() }), now());
  const withAgent = (act: (agent: AgentView) => void) => (id: string | undefined) => {
    const agent = all().find((each) => each.id === id);
    if (agent) act(agent);
  };
  const open = (agent: AgentView) => (agent.engine === "workflow" ? openWorkflow : openWorker)(ui, agent);
  const enter = withAgent((agent) => {
    const request = workers.requestOf(agent.id);
    if (request) return finish(() => answerRequest(ui, request));
    if (agent.parent !== null) return finish(() => open(agent));
    finish();
    const conversation = workers.conversationOf(agent.id);
    if (conversation) screen.openConversation(conversation);
  });
  const rows = picker(screen, lines, () => Math.floor(screen.size().height * 0.75) - CHROME_ROWS, enter);
  const toggleHidden = withAgent(({ id, parent, hidden }) => {
    if (parent !== null) void attempt(ui, () => calls.call("hide", { target: id, hidden: !hidden }));
  });
  const offer = withAgent((agent) =>
    finish(() => offerActions(ui, agent, agent.parent ? () => open(agent) : undefined)),
  );
  screen.bind({
    "ctrl+d": () => toggleHidden(rows.selected()),
    "ctrl+a": () => setShowHidden(!showHidden()),
    tab: () => offer(rows.selected()),
  });
  const hints = () => {
    const agent = all().find(({ id }) => id === rows.selected());
    const hidden = all().filter((each) => each.hidden).length;
    return [
      agent && workers.requestOf(agent.id) ? "enter answer" : "enter open",
      "tab actions",
      Boolean(agent?.parent) && `ctrl+d ${agent?.hidden ? "bring back" : "dismiss"}`,
      hidden > 0 && `ctrl+a ${showHidden() ? "omit" : "show"} ${hidden} hidden`,
      "esc",
    ];
  };
  const search = input(screen, "Search", (typed) => {
    setQuery(typed);
    rows.reset();
  });
  return frame(screen, () => "Workers", hints, search, rows.view);
}

function linesFor({ workers }: Ui, agents: AgentView[], now: number): PickerLine[] {
  const isPutAway = (agent: AgentView) => agent.hidden && !workers.requestOf(agent.id);
  const groups = [
    ...grouped(agents.filter((agent) => !isPutAway(agent))),
    { group: "Hidden", agents: agents.filter(isPutAway) },
  ];
  const lineOf = (agent: AgentView): PickerLine => {
    const { symbol, label, tone } = badgeOf(agent);
    const request = workers.requestOf(agent.id);
    const name = oneLine(nameOf(agent), 36);
    if (request)
      return {
        key: agent.id,
        colour: "attention",
        text: `? ${name}`,
        detail: oneLine(`asks: ${linesOf(request.ask)[0]}`),
      };
    if (agent.parent === null)
      return { key: agent.id, colour: "plain", text: `◆ ${name}`, detail: "the conversation", right: costOf(agent) };
    const links = agent.services.flatMap(({ urls }) => urls);
    const detail = [label, detailOf(agent), ...links].filter(Boolean).join(" · ");
    const right = `${formatDuration(elapsedMs(agent, now))} · ${costOf(agent)}`;
    return { key: agent.id, colour: tone, text: `${symbol} ${name}`, detail, right };
  };
  return groups.flatMap(({ group, agents: members }) =>
    members.length > 0 ? [{ colour: "muted" as const, text: group }, ...members.map(lineOf)] : [],
  );
}
