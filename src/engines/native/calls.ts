import { summarizeCall } from "../../base/calls.ts";
import { type Call, callsOf, type Result } from "../../base/message.ts";
import type { FindTool, ParsedCall } from "../../core/calls/run-call.ts";
import { parseCall, runCall } from "../../core/calls/run-call.ts";
import type { OpenCall } from "../../core/store/calls.ts";
import type { Entry } from "../../core/store/transcripts.ts";
import type { Run } from "../../core/supervisor/engine.ts";
import { finishCall } from "../../core/tree/calls.ts";
import { replayedHistory } from "./window.ts";

/**
 * Gives each open call of a reply its one result. Calls that only read run together; one that writes waits for all
 * before it, and all after it wait for it. Returns the results in the order stored.
 */
export async function performCalls(run: Run, calls: Call[], findTool: FindTool): Promise<Entry<Result>[]> {
  const open = new Map(run.read.calls.of(run.agentId).map((call) => [call.callId, call]));
  const results: Entry<Result>[] = [];
  let together: Promise<void>[] = [];
  for (const call of calls) {
    const row = open.get(call.id);
    if (!row) continue;
    const parsed = parseCall(call, findTool);
    if (parsed.writes) await allOf(together);
    together.push(finish(run, parsed, row).then((entry) => void results.push(entry)));
    if (parsed.writes) {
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

function finish(run: Run, parsed: ParsedCall, { state, held }: OpenCall): Promise<Entry<Result>> {
  const { call } = parsed;
  run.show(summarizeCall(call));
  // A copy would freeze its `authority`, which may change while the call waits for a person.
  const context = run.callContext(call.id);
  context.wasNamed = (text) => wasNamed(run, text);
  return runCall(parsed, context, {
    wasStarted: state === "started",
    held,
    transactAhead: run.transactAhead,
    hold: (tx, output) => tx.calls.hold(run.agentId, call.id, output),
    markStarted: (tx) => tx.calls.markStarted(run.agentId, call.id),
    store: (tx, ended) => finishCall(tx, tx.agents.get(run.agentId), ended.result, ended),
  });
}

/** The last reply does not count: the model has seen none of its results. */
function wasNamed({ read, agentId }: Run, text: string): boolean {
  const replies = replayedHistory(read, agentId).entries.flatMap(({ body }) => (body.kind === "reply" ? body : []));
  const inJson = JSON.stringify(text).slice(1, -1);
  return replies
    .slice(0, -1)
    .flatMap(callsOf)
    .some(({ input }) => JSON.stringify(input).includes(inJson));
}
