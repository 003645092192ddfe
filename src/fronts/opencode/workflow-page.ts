// A workflow's phases and steps.
import { createEffect, createMemo, createSignal } from "solid-js";
import { formatUsage } from "../../base/format.ts";
import { oneLine } from "../../base/text.ts";
import type { AgentView } from "../../client/api.ts";
import { costOf, isBusy } from "../view/labels.ts";
import { retryOnDaemonLoss } from "../view/live.ts";
import { type PhaseRow, type Totals, type WorkflowProgress, workflowPanel } from "../view/workflow.ts";
import { offerActions } from "./actions.ts";
import { whileRendered } from "./screen.ts";
import { attempt, repeat, type Step, type Ui } from "./ui.ts";
import { frame, ONE_LINE, type PickerLine, picker, text } from "./widgets.ts";
import { openWorker } from "./worker-page.ts";

const BAR_COLUMNS = 16;
/** Around the rows: the margins, the title, the totals and the hints. */
const CHROME_ROWS = 11;

export function openWorkflow(ui: Ui, workflow: AgentView): Promise<void> {
  return repeat(ui, async () => {
    const progress = await progressOf(ui, workflow);
    return ui.screen.page<Step>((finish) => workflowPage(ui, workflow, progress, finish));
  });
}

function progressOf({ calls }: Ui, { id }: AgentView): Promise<WorkflowProgress> {
  return retryOnDaemonLoss(() => calls.call("workflowProgress", { target: id }));
}

function workflowPage(ui: Ui, opened: AgentView, first: WorkflowProgress, finish: (step?: Step) => void): object {
  const { calls, screen, workers } = ui;
  const workflow = createMemo(() => workers.current(opened));
  const [progress, setProgress] = createSignal(first);
  // The daemon answers in the order in which it is asked.
  createEffect(() => {
    const changed = workflow();
    workers.load(async () => setProgress(await progressOf(ui, changed)), whileRendered());
  });
  const panel = createMemo(() => workflowPanel(progress(), workers.known()));
  const openStep = (key: string) => {
    const agent = panel()
      .phases.flatMap(({ steps }) => steps)
      .find((step) => step.key === key)?.agent;
    if (agent) finish(() => openWorker(ui, agent));
  };
  const rows = picker(
    screen,
    () => panel().phases.flatMap(linesOf),
    () => screen.size().height - CHROME_ROWS,
    openStep,
  );
  const togglePause = () => calls.call(panel().paused ? "resumeWorkflow" : "pauseWorkflow", { target: opened.id });
  screen.bind({
    escape: () => finish(),
    p: () => isBusy(workflow()) && attempt(ui, togglePause),
    l: () => finish(() => openWorker(ui, workflow())),
    tab: () => finish(() => offerActions(ui, workflow())),
  });
  const title = () => `${oneLine(panel().name)} · ${panel().standing.symbol} ${panel().standing.label}`;
  const totals = () => `${barOf(panel())} · ${formatUsage(panel().usage, panel().pricedUsd)}`;
  const hints = () => [
    "enter open",
    isBusy(workflow()) && (panel().paused ? "p resume" : "p pause"),
    "l log and result",
    "tab actions",
    "esc back",
  ];
  return frame(screen, title, hints, text(screen, "muted", totals, ONE_LINE), rows.view);
}

function linesOf(phase: PhaseRow): PickerLine[] {
  const steps = phase.steps.map(({ key, label, standing, detail, agent }) => ({
    key,
    colour: standing.tone,
    text: `  ${standing.symbol} ${oneLine(label, 40)}`,
    detail: [standing.label, detail].filter(Boolean).join(" · "),
    right: agent && costOf(agent),
  }));
  return [{ colour: "plain", text: oneLine(phase.title, 40), detail: barOf(phase) }, ...steps];
}

function barOf({ fraction, summary }: Totals): string {
  const full = Math.floor(fraction * BAR_COLUMNS);
  return `${"━".repeat(full)}${"┄".repeat(BAR_COLUMNS - full)} ${summary}`;
}
