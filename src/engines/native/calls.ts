import { summarizeCall } from "../../base/calls.ts";
import { parseInput } from "../../base/input.ts";
import type { Call, Result } from "../../base/message.ts";
import { Refusal } from "../../base/refusal.ts";
import { errorOutput, type Invoked, invoke } from "../../core/calls/run-call.ts";
import type { AgentTool, Run } from "../../core/engine.ts";
import type { OpenCall } from "../../core/store/calls.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import { finishCall, OUTCOME_UNKNOWN } from "../../core/tree/calls.ts";

/** Throws a refusal that names the tools that there are. */
export type FindTool = (name: string) => AgentTool;

interface Plan {
  call: Call;
  writes: boolean;
  perform(): Promise<Invoked>;
}

/**
 * Gives each open call of a reply its one result. Calls that only read run together; one that writes waits for all
 * before it, and all after it wait for it. Returns the results in the order stored.
 */
export async function performCalls(run: Run, calls: Call[], findTool: FindTool): Promise<Entry<Result>[]> {
  const open = new Map(run.read.calls.of(run.agentId).map((call) => [call.callId, call.state]));
  const results: Entry<Result>[] = [];
  let together: Promise<void>[] = [];
  for (const call of calls) {
    const state = open.get(call.id);
    if (!state) continue;
    const plan = planCall(run, call, state, findTool);
    if (plan.writes) await allOf(together);
    together.push(finish(run, plan).then((entry) => void results.push(entry)));
    if (plan.writes) {
      await allOf(together);
      together = [];
    }
  }
  await allOf(together);
  return results.sort((a, b) => a.seq - b.seq);
}

/** Unlike `Promise.all`, leaves no call running when it throws. */
async function allOf(calls: Promise<void>[]): Promise<void> {
  for (const settled of await Promise.allSettled(calls)) if (settled.status === "rejected") throw settled.reason;
}

function planCall(run: Run, call: Call, state: OpenCall["state"], findTool: FindTool): Plan {
  try {
    // Only a call that is not safe to repeat is ever marked as started.
    if (state === "started") throw new Refusal("cut_off", `Coppice restarted during this call. ${OUTCOME_UNKNOWN}`);
    if (call.malformed) throw new Refusal("bad_input", call.malformed);
    const tool = findTool(call.name);
    const input = parseInput(tool.name, tool.input, call.input);
    const start = () => run.transact((tx) => tx.calls.start(run.agentId, call.id));
    return { call, writes: tool.writes(input), perform: () => invoke(tool, input, run.callContext(call.id), start) };
  } catch (error) {
    return { call, writes: false, perform: () => Promise.reject(error) };
  }
}

async function finish(run: Run, { call, perform }: Plan): Promise<Entry<Result>> {
  const store = ({ commit, edits }: Invoked) =>
    run.transact((tx) => {
      const output = commit(tx);
      const result: Result = { kind: "result", callId: call.id, tool: call.name, ...output };
      return finishCall(tx, tx.agents.get(run.agentId), result, output.isError ? [] : edits);
    });
  run.show(summarizeCall(call));
  try {
    return await store(await perform());
  } catch (error) {
    return store({ commit: () => errorOutput(error), edits: [] });
  }
}
