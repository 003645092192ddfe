import type { StopReason } from "@agentclientprotocol/sdk";
import { type Clock, sleep, within } from "../../base/clock.ts";
import { hasCode, Refusal } from "../../base/refusal.ts";
import { packageRoot } from "../../base/root.ts";
import type { Offered } from "../../core/operations/operation.ts";
import type { Agent } from "../../core/store/agents.ts";
import type { Tables } from "../../core/store/tables.ts";
import type { Engine, Run } from "../../core/supervisor/engine.ts";
import { notify } from "../../core/tree/mail.ts";
import type { RunEnding } from "../../core/tree/runs.ts";
import { isOwed } from "../../core/tree/states.ts";
import { Gate } from "../../models/gate.ts";
import { mayEdit, permitLaunch } from "./permission.ts";
import { promptFor } from "./prompt.ts";
import { beginPrompt, closeCalls, promptedInRun, settlePrompt, UNKNOWN_COST } from "./rules.ts";
import { openSession, type Session } from "./session.ts";
import type { AcpSession } from "./tables.ts";
import { acpSessionsIn } from "./tables.ts";
import type { WorkerGrant } from "./tokens.ts";
import { PromptTurn, type TurnEnd } from "./turn.ts";
import { vendorOf } from "./vendors.ts";
import { Worker } from "./worker.ts";
import { WorkerWrites } from "./writes.ts";

const STARTS_MAX = 3;
const REFUSED_TURNS_MAX = 5;
const TOOLS_MS_MAX = 20_000;

const CUT_FOR_MAIL = "Your turn was paused only so that you could read this mail. All that you did stands. Go on.";

const FAILURES: Record<Exclude<StopReason, "end_turn">, string> = {
  max_tokens: "Its answer was cut off at the model's output limit. Resume it for the rest.",
  max_turn_requests: "Its program's own limit on model calls ended its turn. Resume it to go on.",
  refusal: "Its model refused to go on. Send it a different brief.",
  cancelled: "Its program cancelled its turn. Resume it to go on.",
};

type AcpDeps = Pick<Offered, "clock" | "workerTokens">;

/** A process lives for one run, so an agent that is idle, or waits for its children, holds none and no slot. */
export function acpEngine(deps: AcpDeps): Engine {
  const slots = new Gate(deps.clock);
  let order = 0;
  return {
    async run(run) {
      const { rootId, parentId } = run.agent();
      const ticket = {
        tree: rootId,
        order: order++,
        urgent: !parentId,
        requestsMax: run.profile().limits.workers,
        spare: 0,
      };
      if (!slots.tryEnter(ticket)) {
        run.show("queued for a worker process (limits.workers)", "held");
        if (!(await slots.enter(ticket, run.signal))) throw run.signal.reason;
      }
      try {
        return await runWithRestarts(run, deps);
      } finally {
        slots.leave(ticket, "served");
      }
    },
  };
}

/** Starts from what is stored, so the death of the daemon and that of the worker are one case. */
async function runWithRestarts(run: Run, deps: AcpDeps): Promise<RunEnding> {
  for (let starts = 1; ; starts++) {
    const earlier = promptedInRun(run.read, run.agent());
    if (earlier) await run.transact((tx) => closeCalls(tx, run.agentId, "Its process ended during this call."));
    const { report } = run.agent();
    if (earlier?.ending) return earlier.ending;
    if (report) {
      // No process will be started to say what the turn cost.
      await run.spend(UNKNOWN_COST);
      return { status: "completed", text: "", report };
    }
    try {
      return await work(run, deps);
    } catch (error) {
      const hasReported = hasCode(error, "worker_died", "worker_refused", "worker_silent") && run.agent().report;
      const died = hasCode(error, "worker_died");
      if (hasReported || (died && starts < STARTS_MAX)) continue;
      if (died && promptedInRun(run.read, run.agent())) await run.spend(UNKNOWN_COST);
      if (error instanceof Refusal && error.code === "worker_refused")
        return { status: "failed", cause: error.message, transient: true };
      throw error;
    }
  }
}

async function work(run: Run, deps: AcpDeps): Promise<RunEnding> {
  const { acp } = run.profile();
  if (!acp) throw new Error(`Agent ${run.agentId} has no ACP command.`);
  const vendor = vendorOf(acp);
  if (!vendor.mode && !mayEdit(run)) {
    const cause = `This agent may not edit, and Coppice knows no way to keep ${acp.command} from it`;
    throw new Refusal("cannot_restrain", `${cause}. Use another type, or let it edit.`);
  }
  await permitLaunch(run, acp, vendor);

  const { env: whole, home } = run.lookup;
  const { env: plain } = run.callContext("launch");
  const keys = Object.entries(whole).filter(([name]) => !(name in plain) && vendor.needs(name));
  const env = { ...plain, ...Object.fromEntries(keys) };
  using grant = deps.workerTokens.issue(run);
  const identity = { COPPICE_HOME: home, COPPICE_AGENT_TOKEN: grant.token };
  const server = { command: packageRoot("bin/coppice"), args: ["mcp"], env: identity };
  const shell = packageRoot("src/engines/acp/shell");
  const launch = { env, keys: keys.map(([name]) => name), shell, server, mayEdit: mayEdit(run), system: acp.system };
  const own = vendor.env?.(launch);

  await using writes = new WorkerWrites(run, vendor);
  await writes.begin(acp.command);
  run.show(`starting ${run.agent().type}`);
  await using worker = new Worker(run, deps.clock, [acp.command, ...acp.args], { ...env, ...own });
  const session = await openSession(run, worker, vendor, server);
  if (!session) return { status: "failed" };
  if (vendor.toolsLagMs) {
    await within(deps.clock, TOOLS_MS_MAX, grant.used.promise, run.signal);
    await sleep(deps.clock, vendor.toolsLagMs, run.signal);
  }
  return await converse(run, session, deps.clock, grant, writes);
}

/** ACP cannot say why a call was refused, and some workers then just stop. They are told why, in a turn of its own. */
async function converse(
  run: Run,
  session: Session,
  clock: Clock,
  grant: WorkerGrant,
  writes: WorkerWrites,
): Promise<RunEnding> {
  for (let refusedTurns = 0; ; ) {
    const before = await run.takeMail(beginPrompt);
    if (!before) return { status: "failed" };
    run.show("thinking");
    const end = await new PromptTurn(run, session, clock, writes, grant.subjects).take(
      promptFor(run, before, session.takesImages),
    );
    refusedTurns = end.progressed || end.wasCut ? 0 : refusedTurns + 1;
    const ending = await run.transact((tx, agent) => {
      closeCalls(tx, agent.id, "Its turn ended during this call.");
      end.store(tx);
      settlePrompt(tx, agent.id, true);
      const ending = endingOf(tx, agent, end, refusedTurns);
      if (ending) acpSessionsIn(tx).update(agent.id, { ending });
      else if (end.wasCut) notify(tx, agent.id, CUT_FOR_MAIL);
      if (!ending && end.refusals.length > 0)
        notify(tx, agent.id, `Refused:\n${end.refusals.join("\n")}\nGo on with what you may do, then answer.`);
      return ending;
    });
    if (ending) return ending;
  }
}

/** Null if the worker stopped at a refusal or for mail, and is to go on. */
function endingOf(tables: Tables, agent: Agent, end: TurnEnd, refusedTurns: number): AcpSession["ending"] {
  const { stopReason, text, refusals, isHeard } = end;
  if (agent.report) return { status: "completed", text, report: agent.report };
  if (end.wasCut && (stopReason === "cancelled" || !text)) return null;
  const failed = (cause: string) => ({ status: "failed", text, cause }) as const;
  const gaveUp = refusals.length > 0 && (stopReason === "cancelled" || (stopReason === "end_turn" && !text));
  if (gaveUp && refusedTurns < REFUSED_TURNS_MAX) return null;
  if (gaveUp) return failed(`It was refused in ${refusedTurns} turns running and gave no answer. ${refusals.at(-1)}`);
  if (stopReason !== "end_turn") return failed(FAILURES[stopReason] ?? `Its turn ended with ${stopReason}.`);
  if (!isHeard && !isOwed(tables, agent.id))
    return failed("It ended its turn without a word or a call. Check its login and model, then resume it.");
  return { status: "completed", text };
}
