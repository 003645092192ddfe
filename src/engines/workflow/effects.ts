// Carrying out one step. Whatever comes of it goes to the journal, and from there to the script.
import type { Clock } from "../../base/clock.ts";
import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";
import type { Commit } from "../../store/store.ts";
import type { Script, StepId } from "../../store/workflows.ts";
import { continueStep, countStep, runStep, type Settlement, settleStep } from "../../tree/steps.ts";
import { fail } from "../../tree/stop.ts";
import type { CallContext, Run } from "../engine.ts";
import type { AgentOrder, Order, Ordered } from "./orders.ts";

/** The operations that a workflow performs, each judged as a model's call of it would be. */
export interface Means {
  clock: Clock;
  /** The commit makes the agent. */
  spawn(run: Run, context: CallContext, order: AgentOrder, title: string): Promise<Commit<Spawned>>;
  merge(context: CallContext, agentId: string): Promise<{ merged: boolean; reason?: string; conflicts?: string[] }>;
  load(run: Run, context: CallContext, which: { name?: string; scriptPath?: string }): Promise<Script>;
  logFault(doing: string, error: unknown): void;
}

interface Spawned {
  id: string;
  notes: string[];
}

export class Effects {
  constructor(
    private readonly run: Run,
    private readonly means: Means,
    /** Takes a line that is worth logging once. */
    private readonly note: (text: string) => void,
  ) {}

  /** Returns at once. A refusal is thrown into the script; the cap on agents, or a fault, fails the workflow. */
  begin(ordered: Ordered): void {
    const { run, means } = this;
    const id = { workflowId: run.agentId, key: ordered.key };
    const isOver = (error: unknown) => run.signal.aborted || hasCode(error, "run_revoked");
    this.perform(id, ordered)
      .catch((error) => {
        if (isOver(error)) return;
        if (error instanceof Refusal && error.code !== "limit_workflow_steps") {
          return this.settle(id, { status: "failed", cause: error.message });
        }
        if (!(error instanceof Refusal)) means.logFault(`running a step of ${run.agentId}`, error);
        return run.transact((tx, agent) => fail(tx, agent, messageOf(error)));
      })
      .catch((error) => isOver(error) || means.logFault(`failing a step of ${run.agentId}`, error));
  }

  private async perform(id: StepId, { order, label }: Ordered): Promise<void> {
    const context = this.run.callContext(id.key);
    if (order.kind === "agent") return this.launch(id, context, order, label);
    await this.run.transact((tx) => tx.steps.update(id, { status: "running" }));
    return this.settle(id, await this.resultOf(context, order));
  }

  private settle(id: StepId, settlement: Settlement): Promise<void> {
    return this.run.transact((tx) => settleStep(tx, id, settlement));
  }

  private async launch(id: StepId, context: CallContext, order: AgentOrder, title: string): Promise<void> {
    const { run } = this;
    /** The script may return while a step that it did not wait for is being prepared. */
    const ifWanted = <Value>(change: Commit<Value>) =>
      run.transact((tx) => (tx.steps.get(id).status === "queued" ? change(tx) : undefined));
    const hasRun = run.read.steps.get(id).agentId !== null;
    if (hasRun && (await ifWanted((tx) => continueStep(tx, tx.steps.get(id), order.timeoutMs)))) return;
    const spawn = await this.means.spawn(run, context, order, title);
    const notes = await ifWanted((tx) => {
      countStep(tx, run.agent());
      const spawned = spawn(tx);
      runStep(tx, id, spawned.id, order.timeoutMs);
      return spawned.notes;
    });
    for (const text of notes ?? []) this.note(text);
  }

  private async resultOf(context: CallContext, order: Exclude<Order, AgentOrder>): Promise<Settlement> {
    switch (order.kind) {
      case "workflow": {
        const { name, path, body } = await this.means.load(this.run, context, order);
        return { status: "done", value: { name, path, body } };
      }
      case "merge": {
        const value = await this.means.merge(context, order.agentId);
        return { status: value.merged ? "done" : "failed", value, cause: value.reason };
      }
      case "checkpoint": {
        const answer = await context.ask({ kind: "question", text: order.question, options: order.options });
        if (answer.kind === "text") return { status: "done", value: answer.text };
        const cause = this.run.read.trees.get(this.run.agent().rootId).unattended
          ? "A checkpoint needs a person, and this run has no terminal. Resume it in one, or with --detach."
          : `The user said no at a checkpoint. ${(answer.kind === "no" && answer.reason) || ""}`.trim();
        return { status: "failed", cause };
      }
    }
  }
}
