import type { AgentHooks } from "../base/hook.ts";
import type { Agent } from "../core/store/agents.ts";
import type { Run } from "../core/supervisor/engine.ts";
import type { Interceptor } from "../core/supervisor/interceptor.ts";
import { afterCall, beforeCall, follows } from "./calls.ts";
import { withFullNames } from "./full-names.ts";
import { afterClose, afterCompaction, beforeCompaction, beforeOutcome, onRequest } from "./lifecycle.ts";
import { screenMail } from "./mail.ts";
import { HookRunner, type HookServices } from "./runner.ts";

/** Runs an agent's hooks where the core gives it a say. It keeps nothing in memory. */
export function hookInterceptor(services: HookServices, agent: Agent, hooks: AgentHooks): Interceptor<Run> {
  const runner = new HookRunner(services, agent, hooks);
  return {
    beforeCall: (call, context) => beforeCall(runner, withFullNames(call, runner), context),
    follows: (...given) => follows(runner, ...given),
    afterCall: (call, ...rest) => afterCall(runner, withFullNames(call, runner), ...rest),
    onRequest: (ask) => onRequest(runner, ask),
    screenMail: (run, read) => screenMail(runner, run, read),
    beforeOutcome: (...given) => beforeOutcome(runner, ...given),
    beforeCompaction: (...given) => beforeCompaction(runner, ...given),
    afterCompaction: (...given) => afterCompaction(runner, ...given),
    afterClose: (signal) => afterClose(runner, signal),
  };
}
