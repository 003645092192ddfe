import { formatDuration, formatUsage } from "../../../base/format.ts";
import { oneLine } from "../../../base/text.ts";
import type { AgentView } from "../../../client/api.ts";
import { badgeOf, elapsedMs, isBusy, nameOf } from "../../view/labels.ts";
import { type PhaseRow, type StepRow, type Totals, type WorkflowProgress, workflowPanel } from "../../view/workflow.ts";
import { offerActions } from "../actions.ts";
import type { App } from "../app.ts";
import { statusLine } from "../draw/agents.ts";
import { BLANK, cell, dotted, hints, type Line, linesOf, spread } from "../draw/lines.ts";
import { bold, dim, green, plain, red, TONES } from "../draw/style.ts";
import { choose } from "./menu.ts";
import { dispatch, type Panel, page } from "./panel.ts";
import { Selection } from "./selection.ts";

const BAR_COLUMNS = 16;

/** A phase's own line has no step. */
interface Item {
  phase: PhaseRow;
  step?: StepRow;
}

/** Opens the workflow that is shown, or else the only one at work; if that leaves a choice, it asks. */
export async function openWorkflows(app: App): Promise<void> {
  if (app.panels.some((panel) => panel instanceof WorkflowView)) return;
  const all = app.agents.filter(({ engine }) => engine === "workflow").reverse();
  if (all.length === 0) return app.say("This tree has no workflow.");
  const only = [all.filter((each) => each === app.agent), all.filter(isBusy), all].find(({ length }) => length === 1);
  const choices = all.map((value) => ({ label: nameOf(value), detail: badgeOf(value).label, value }));
  const workflow = only?.[0] ?? (await choose(app, { title: "Workflows", choices }));
  if (workflow) await openWorkflow(app, workflow);
}

export async function openWorkflow(app: App, workflow: AgentView): Promise<void> {
  app.show(new WorkflowView(app, workflow, await app.calls.call("workflowProgress", { target: workflow.id })));
}

class WorkflowView implements Panel {
  private readonly selection = new Selection<Item>(({ phase, step }) =>
    step ? `step ${step.key}` : `phase ${phase.title}`,
  );
  private readonly folded = new Set<string>();
  private isAsking = false;

  /** `progress` is as it was when the workflow's agent was `workflow`. */
  constructor(
    private readonly app: App,
    private workflow: AgentView,
    private progress: WorkflowProgress,
  ) {}

  draw(width: number, height: number): Line[] {
    this.refresh();
    const panel = workflowPanel(this.progress, this.app.agents);
    const { name, description, standing, phases, paused } = panel;
    this.selection.update(
      phases.flatMap((phase) => [
        { phase },
        ...(this.folded.has(phase.title) ? [] : phase.steps.map((step) => ({ phase, step }))),
      ]),
    );
    const step = this.selection.current?.step;
    const title = dotted(bold(oneLine(name)), TONES[standing.tone](`${standing.symbol} ${standing.label}`));
    const keys = hints({
      enter: step ? step.agent && "open" : "fold",
      p: isBusy(this.workflow) && (paused ? "resume" : "pause"),
      l: "log and result",
      "→": "actions",
      esc: "back",
    });
    const head = linesOf([
      spread(` ${oneLine(description, width)}`, dim(formatUsage(panel.usage, panel.pricedUsd)), width - 1),
      spread(` ${drawTotals(panel)}`, dim(formatDuration(elapsedMs(this.workflow, Date.now()))), width - 1),
    ]);
    return page({ title, keys }, width, height, (room) => [
      ...head,
      BLANK,
      ...this.drawItems(width, room - head.length - 1),
    ]);
  }

  press(key: string): void {
    const { app, workflow, selection } = this;
    const operation = this.progress.paused ? "resumeWorkflow" : "pauseWorkflow";
    dispatch(key, {
      up: () => this.scroll(-1),
      down: () => this.scroll(1),
      enter: () => selection.current && this.enter(selection.current),
      right: () => app.attempt(() => offerActions(app, workflow)),
      p: isBusy(workflow) && (() => app.attempt(() => app.calls.call(operation, { target: workflow.id }))),
      l: () => app.open(workflow),
      "ctrl+g": () => app.close(this),
    });
  }

  scroll(lines: number): void {
    this.selection.move(lines);
  }

  private enter({ phase, step }: Item): void {
    if (step?.agent) this.app.open(step.agent);
    else if (!step && !this.folded.delete(phase.title)) this.folded.add(phase.title);
  }

  private refresh(): void {
    const { app } = this;
    const now = app.find(this.workflow.id);
    if (!now || now === this.workflow || this.isAsking) return;
    this.isAsking = true;
    const read = async () => {
      this.progress = await app.calls.call("workflowProgress", { target: now.id });
      this.workflow = now;
      this.isAsking = false;
    };
    app.load(read, () => app.panels.includes(this));
  }

  private drawItems(width: number, height: number): Line[] {
    return this.selection.window(height).map(({ item, isCurrent, pointer }) => {
      const { phase, step } = item;
      const text = step
        ? `  ${statusLine({ ...step, name: (isCurrent ? bold : plain)(oneLine(step.label)) }, width - 6)}`
        : `${cell(`${this.folded.has(phase.title) ? "▸" : "▾"} ${bold(oneLine(phase.title))}`, 20)} ${drawTotals(phase)}`;
      return { text: ` ${pointer}${text}`, click: () => this.enter(item) };
    });
  }
}

function drawTotals({ fraction, counts, summary }: Totals): string {
  const full = Math.floor(fraction * BAR_COLUMNS);
  return `${(counts.failed > 0 ? red : green)("━".repeat(full))}${dim("┄".repeat(BAR_COLUMNS - full))} ${summary}`;
}
