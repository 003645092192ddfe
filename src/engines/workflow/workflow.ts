// The engine whose agent is a script. Every run plays the script from its first line, against the journal.

import { Refusal } from "../../base/refusal.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { Tx } from "../../core/store/tables.ts";
import type { Engine, Run } from "../../core/supervisor/engine.ts";
import { label } from "../../core/tree/envelope.ts";
import { logLine } from "../../core/tree/log.ts";
import { notify, readMail } from "../../core/tree/mail.ts";
import { markRunning, type RunEnding } from "../../core/tree/runs.ts";
import { Effects, type WorkflowDeps } from "./effects.ts";
import { abandonSteps, claimStep, shelveUncalled } from "./journal.ts";
import { collectOutcomes } from "./outcomes.ts";
import { StepRequests } from "./requests.ts";
import { beginPass, isResumed } from "./rules.ts";
import { type Ready, Schedule } from "./schedule.ts";
import { Interpreter } from "./script/interpreter.ts";
import type { Delivery, End, ScriptCall, ScriptEvent } from "./script/protocol.ts";
import { readScript } from "./script/saved.ts";
import { scriptsIn, stepsIn, workflowsIn } from "./tables.ts";

const WARNINGS_TOLD_MAX = 3;

export function workflowEngine(deps: WorkflowDeps): Engine {
  return {
    async run(run) {
      using interpreter = new Interpreter(deps.clock, run.signal);
      await run.transact(markRunning);
      // First, so that a step that was stopped with its workflow is among those that a new pass takes up.
      await collectOutcomes(run, interpreter);
      if (isResumed(run.read, run.agent())) {
        const stored = scriptsIn(run.read).get(workflowsIn(run.read).get(run.agentId).script);
        const script = (stored.path && readScript(stored.path)) || stored;
        await run.transact((tx, agent) => beginPass(tx, agent, script));
      }
      return await new ScriptRun(run, deps, interpreter).play();
    },
  };
}

class ScriptRun {
  private readonly schedule = new Schedule();
  private readonly requests = new StepRequests((text) => this.warn(text));
  private readonly effects: Effects;
  /** All that this pass has logged, and will. The same script gives the same lines in the same order. */
  private readonly lines: string[] = [];
  private readonly warnings = new Set<string>();
  private readonly notes = new Set<string>();
  /** The last of the journal's settled steps that the schedule knows of. */
  private sequence: number;
  private hasCaughtUp = false;

  constructor(
    private readonly run: Run,
    deps: WorkflowDeps,
    private readonly interpreter: Interpreter,
  ) {
    this.effects = new Effects(run, deps, (text) => this.notes.add(text));
    this.sequence = workflowsIn(run.read).get(run.agentId).sequence;
  }

  async play(): Promise<RunEnding> {
    const { run, interpreter } = this;
    const { script, args, tokensMax } = workflowsIn(run.read).get(run.agentId);
    const { name, path, body } = scriptsIn(run.read).get(script);
    let page = await interpreter.ask("start", { code: { name, path, body }, args, tokensMax });
    while (true) {
      const end = await this.record(page.events);
      if (end) return this.finish(end);
      page = await (page.more ? interpreter.ask("more", null) : interpreter.ask("deliver", await this.nextDelivery()));
    }
  }

  /** Journals what the script has done. */
  private async record(events: ScriptEvent[]): Promise<End | undefined> {
    const { run, schedule, lines } = this;
    const { pass, logged } = workflowsIn(run.read).get(run.agentId);
    const calls = events.flatMap((event) => {
      if (event.type === "log") lines.push(event.text);
      if (event.type === "warning") this.warn(event.text);
      return event.type === "call" ? this.read(event) : [];
    });
    if (calls.length > 0 || lines.length > logged) {
      const claims = await run.transact((tx) => {
        this.log(tx, lines.slice(logged));
        if (lines.length > logged) workflowsIn(tx).update(run.agentId, { logged: lines.length });
        return calls.map(({ id, keyed }) => {
          const { request, ...shown } = keyed;
          const schema = (request.kind === "agent" && request.schema) || null;
          const called = { ...shown, workflowId: run.agentId, kind: request.kind, schema, pass, position: id };
          return { id, keyed, step: claimStep(tx, called) };
        });
      });
      for (const { id, keyed, step } of claims) schedule.add(id, keyed, step);
    }
    return events.find((event): event is End => event.type === "return" || event.type === "throw");
  }

  private read(call: ScriptCall) {
    try {
      return [{ id: call.id, keyed: this.requests.read(call) }];
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      this.schedule.refuse(call.id, error.message);
      return [];
    }
  }

  /** Starts steps and waits, until there is an ending to tell the script. A replay gets here with one always ready. */
  private async nextDelivery(): Promise<Delivery> {
    const { run, schedule } = this;
    const { agentId, read } = run;
    while (true) {
      for (const step of stepsIn(read).settledAfter(agentId, this.sequence)) {
        schedule.settle(step);
        this.sequence = step.sequence ?? this.sequence;
      }
      const ready = schedule.takeReady();
      if (ready) return this.effects.waitForHooks().then(() => this.deliveryOf(ready));
      if (schedule.isEmpty) {
        throw new Refusal(
          "script_stuck",
          "The script waits for a promise that nothing can settle. Mend it, then resume.",
        );
      }
      if (!this.hasCaughtUp) await this.catchUp();
      const { paused, concurrency } = workflowsIn(read).get(agentId);
      run.show(paused ? "paused" : (this.lines.at(-1) ?? null));
      for (const keyed of schedule.takeCutOff()) this.effects.begin(keyed);
      if (!paused) for (const keyed of schedule.takeStartable(concurrency)) this.effects.begin(keyed);
      await run.until(() => {
        const now = workflowsIn(read).get(agentId);
        const hasChanged = now.sequence > this.sequence || now.paused !== paused || now.concurrency !== concurrency;
        return hasChanged || read.mailbox.size(agentId) > 0 || undefined;
      });
      await collectOutcomes(run, this.interpreter);
    }
  }

  private async catchUp(): Promise<void> {
    this.hasCaughtUp = true;
    await this.run.transact((tx, { id }) => {
      shelveUncalled(tx, id);
      // The replay did the daemon no harm, so a crash while it waits for long steps is not held against it.
      tx.agents.update(id, { launches: 0 });
    });
  }

  private deliveryOf(ready: Ready): Delivery {
    if ("refusal" in ready) return { id: ready.id, value: null, cause: ready.refusal, tokens: 0 };
    const step = stepsIn(this.run.read).get({ workflowId: this.run.agentId, key: ready.key });
    const { value, cause, tokens } = step;
    this.requests.learn(step);
    if (value !== null && cause !== null) this.warn(`The step "${step.label}" did not succeed. ${oneLine(cause, 300)}`);
    return { id: ready.id, value, cause, tokens };
  }

  private warn(text: string): void {
    if (!this.warnings.has(text)) this.lines.push(text);
    this.warnings.add(text);
  }

  private log(tx: Tx, lines: Iterable<string>): void {
    for (const text of lines) logLine(tx, this.run.agentId, text);
  }

  private async finish({ type, text }: End): Promise<RunEnding> {
    await this.effects.waitForHooks();
    await this.run.transact((tx, agent) => {
      if (type === "return") {
        abandonSteps(tx, agent.id);
        readMail(tx, agent.id);
      }
      this.log(tx, this.notes);
      // A value that mail overtook is not joined to this one, as a model's answer would be.
      tx.agents.update(agent.id, { undelivered: null });
      workflowsIn(tx).update(agent.id, { paused: false });
      if (agent.parentId === null || this.warnings.size === 0) return;
      // A null in the value does not say why it is there.
      const told = [...this.warnings].slice(0, WARNINGS_TOLD_MAX).map((warning) => oneLine(warning, 500));
      const heading = `The workflow ${label(agent)} had ${plural(this.warnings.size, "problem")}:`;
      notify(tx, agent.parentId, [heading, ...told].join("\n"));
    });
    return type === "return" ? { status: "completed", text } : { status: "failed", cause: oneLine(text, 2000) };
  }
}
