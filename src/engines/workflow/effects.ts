// Carrying out one step. Whatever comes of it goes to the journal, and from there to the script.
import type { Clock } from "../../base/clock.ts";
import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";
import type { CallContext, Run } from "../../core/engine.ts";
import type { Commit } from "../../core/store/store.ts";
import { fail } from "../../core/tree/stop.ts";
import { continueStep, countStep, runStep, type Settlement, settleStep } from "./journal.ts";
import type { AgentStepRequest, KeyedRequest, StepRequest } from "./requests.ts";
import type { Script, StepId } from "./tables.ts";

/** The operations that a workflow performs, each judged as a model's call of it would be. */
export interface EngineDeps {
  clock: Clock;
  /** The commit makes the agent. */
  spawn(run: Run, context: CallContext, request: AgentStepRequest, title: string): Promise<Commit<Spawned>>;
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
    private readonly deps: EngineDeps,
    /** Takes a line that is worth logging once. */
    private readonly note: (text: string) => void,
  ) {}

  /** Returns at once. A refusal is thrown into the script; the cap on agents, or a fault, fails the workflow. */
  begin(keyed: KeyedRequest): void {
    const { run, deps } = this;
    const id = { workflowId: run.agentId, key: keyed.key };
    const isOver = (error: unknown) => run.signal.aborted || hasCode(error, "run_revoked");
    this.perform(id, keyed)
      .catch((error) => {
        if (isOver(error)) return;
        if (error instanceof Refusal && error.code !== "limit_workflow_steps") {
          return this.settle(id, { status: "failed", cause: error.message });
        }
        if (!(error instanceof Refusal)) deps.logFault(`running a step of ${run.agentId}`, error);
        return run.transact((tx, agent) => fail(tx, agent, messageOf(error)));
      })
      .catch((error) => isOver(error) || deps.logFault(`failing a step of ${run.agentId}`, error));
  }

  private async perform(id: StepId, { request, label }: KeyedRequest): Promise<void> {
    const context = this.run.callContext(id.key);
    if (request.kind === "agent") return this.launch(id, context, request, label);
    await this.run.transact((tx) => tx.steps.update(id, { status: "running" }));
    return this.settle(id, await this.resultOf(context, request));
  }

  private settle(id: StepId, settlement: Settlement): Promise<void> {
    return this.run.transact((tx) => settleStep(tx, id, settlement));
  }

  private async launch(id: StepId, context: CallContext, request: AgentStepRequest, title: string): Promise<void> {
    const { run } = this;
    /** The script may return while a step that it did not wait for is being prepared. */
    const ifWanted = <Value>(change: Commit<Value>) =>
      run.transact((tx) => (tx.steps.get(id).status === "queued" ? change(tx) : undefined));
    const hasRun = run.read.steps.get(id).agentId !== null;
    if (hasRun && (await ifWanted((tx) => continueStep(tx, tx.steps.get(id), request.timeoutMs)))) return;
    const spawn = await this.deps.spawn(run, context, request, title);
    const notes = await ifWanted((tx) => {
      countStep(tx, run.agent());
      const spawned = spawn(tx);
      runStep(tx, id, spawned.id, request.timeoutMs);
      return spawned.notes;
    });
    for (const text of notes ?? []) this.note(text);
  }

  private async resultOf(context: CallContext, request: Exclude<StepRequest, AgentStepRequest>): Promise<Settlement> {
    switch (request.kind) {
      case "workflow": {
        const { name, path, body } = await this.deps.load(this.run, context, request);
        return { status: "done", value: { name, path, body } };
      }
      case "merge": {
        const value = await this.deps.merge(context, request.agentId);
        return { status: value.merged ? "done" : "failed", value, cause: value.reason };
      }
      case "checkpoint": {
        const answer = await context.ask({ kind: "question", text: request.question, options: request.options });
        if (answer.kind === "text") return { status: "done", value: answer.text };
        const cause = this.run.read.trees.get(this.run.agent().rootId).unattended
          ? "A checkpoint needs a person, and this run has no terminal. Resume it in one, or with --detach."
          : `The user said no at a checkpoint. ${(answer.kind === "no" && answer.reason) || ""}`.trim();
        return { status: "failed", cause };
      }
    }
  }
}
