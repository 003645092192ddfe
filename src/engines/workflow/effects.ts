// Carrying out one step. Whatever comes of it goes to the journal, and from there to the script.

import { messageOf, Refusal } from "../../base/refusal.ts";
import { parseCall, runCall } from "../../core/calls/run-call.ts";
import type { AgentTool } from "../../core/calls/tool.ts";
import { findTool } from "../../core/calls/toolbox.ts";
import type { Spawned } from "../../core/operations/spawn.ts";
import type { Tables, Tx } from "../../core/store/tables.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { isRevoked } from "../../core/supervisor/leases.ts";
import type { Services } from "../../core/supervisor/services.ts";
import { quote } from "../../core/tree/envelope.ts";
import { logLine } from "../../core/tree/log.ts";
import { fail } from "../../core/tree/stop.ts";
import type { Merged } from "../../workspaces/operations/merged.ts";
import { continueStep, countStep, runStep, settleStep } from "./journal.ts";
import type { AgentStepRequest, KeyedRequest } from "./requests.ts";
import { scriptLoader, settlementOfMerge, spawnInputFor } from "./step-calls.ts";
import type { StepId } from "./tables.ts";
import { stepsIn } from "./tables.ts";

export type WorkflowDeps = Pick<Services, "clock" | "tools" | "logFault">;

export class Effects {
  /** The calls that are recorded, and whose after-call hooks may still run. */
  private readonly ending = new Set<Promise<void>>();

  constructor(
    private readonly run: Run,
    private readonly deps: WorkflowDeps,
    /** Takes a line that is worth logging once. */
    private readonly note: (text: string) => void,
  ) {}

  /** Returns at once. A refusal is thrown into the script; the cap on agents, or a fault, fails the workflow. */
  begin(keyed: KeyedRequest): void {
    const { run, deps } = this;
    const id = { workflowId: run.agentId, key: keyed.key };
    this.perform(id, keyed)
      .catch(async (error) => {
        if (!isRevoked(run, error)) await run.transact((tx) => this.recordFailure(tx, id, error));
      })
      .catch((error) => isRevoked(run, error) || deps.logFault(`failing a step of ${run.agentId}`, error));
  }

  /** The script must not go on, or end, ahead of these. What they throw is dealt with in `begin`. */
  async waitForHooks(): Promise<void> {
    while (this.ending.size > 0) await Promise.allSettled(this.ending);
  }

  private perform(id: StepId, { request, label }: KeyedRequest): Promise<void> {
    switch (request.kind) {
      case "agent":
        return this.launch(id, request, label);
      case "merge":
        return this.call(id, this.toolNamed("agent_merge"), { target: request.agentId }, (tx, merged: Merged) =>
          settleStep(tx, id, settlementOfMerge(merged)),
        );
      case "workflow":
        return this.call(id, scriptLoader(this.run), { name: request.name, file: request.scriptPath }, (tx, value) =>
          settleStep(tx, id, { status: "done", value }),
        );
      case "checkpoint":
        return this.checkpoint(id, request.question, request.options);
    }
  }

  private async launch(id: StepId, request: AgentStepRequest, title: string): Promise<void> {
    const { run } = this;
    /** The script may return while a step that it did not wait for is being prepared. */
    const isWanted = (tables: Tables) => stepsIn(tables).get(id).status === "queued";
    const goOn = (tx: Tx) => !isWanted(tx) || continueStep(tx, stepsIn(tx).get(id), request.timeoutMs);
    const hasRun = stepsIn(run.read).get(id).agentId !== null;
    if (hasRun && (await run.transact(goOn))) return;
    const { input, notes } = await spawnInputFor(run, request, title);
    await this.call(id, this.toolNamed("agent"), input, (tx, spawned: Spawned) => {
      // This takes the spawn back.
      if (!isWanted(tx)) throw new Refusal("step_abandoned", "The script returned without waiting for it.");
      countStep(tx, run.agent());
      runStep(tx, id, spawned.id, request.timeoutMs);
      for (const text of [...notes, ...spawned.notes]) this.note(text);
    });
  }

  private async checkpoint(id: StepId, text: string, options: string[]): Promise<void> {
    const { run } = this;
    await run.transact((tx) => {
      // After a restart it is running already, and its question is in the log.
      if (stepsIn(tx).get(id).status !== "running") logLine(tx, run.agentId, `Checkpoint: ${text}`);
      stepsIn(tx).update(id, { status: "running" });
    });
    const answer = await run.callContext(id.key).ask({ kind: "question", text, options });
    await run.transact((tx, { rootId }) => {
      if (answer.kind === "text") {
        logLine(tx, run.agentId, `Answer to ${quote(text)}: ${answer.text}`);
        return settleStep(tx, id, { status: "done", value: answer.text });
      }
      const cause = tx.trees.get(rootId).unattended
        ? "A checkpoint needs a person, and this run has no terminal. Resume it in one, or with --detach."
        : `The user said no at a checkpoint. ${(answer.kind === "no" && answer.reason) || ""}`.trim();
      logLine(tx, run.agentId, `No answer to ${quote(text)}. ${cause}`);
      settleStep(tx, id, { status: "failed", cause });
    });
  }

  /** `record` shares its transaction with what the tool changed. */
  private async call<Answer>(id: StepId, tool: AgentTool, input: object, record: (tx: Tx, answer: Answer) => void) {
    // The step of an agent counts as running only once the agent exists.
    if (stepsIn(this.run.read).get(id).kind !== "agent") await this.markRunning(id);
    const parsed = parseCall({ kind: "call", id: id.key, name: tool.name, input }, () => tool);
    const done: Promise<void> = runCall(parsed, this.run.callContext(id.key), {
      store: (tx, ended) => {
        this.ending.add(done);
        return "error" in ended ? this.recordFailure(tx, id, ended.error) : record(tx, ended.answer as Answer);
      },
    });
    await done.finally(() => this.ending.delete(done));
  }

  private toolNamed(name: string): AgentTool {
    return findTool(this.deps.tools(), name);
  }

  private markRunning(id: StepId): Promise<void> {
    return this.run.transact((tx) => stepsIn(tx).update(id, { status: "running" }));
  }

  private recordFailure(tx: Tx, id: StepId, error: unknown): void {
    if (error instanceof Refusal && error.code !== "limit_workflow_steps") {
      settleStep(tx, id, { status: "failed", cause: error.message });
      return;
    }
    if (!(error instanceof Refusal)) this.deps.logFault(`running a step of ${id.workflowId}`, error);
    fail(tx, tx.agents.get(id.workflowId), messageOf(error));
  }
}
