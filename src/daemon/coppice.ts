import { join } from "node:path";
import type { Clock } from "../base/clock.ts";
import { lazy } from "../base/lazy.ts";
import { Engines } from "../core/agents/engines.ts";
import { specOf } from "../core/calls/spec.ts";
import type { Provided } from "../core/operations/operation.ts";
import { Store } from "../core/store/store.ts";
import { callContextOf } from "../core/supervisor/call-context.ts";
import type { CoreServices } from "../core/supervisor/core-services.ts";
import { Environments } from "../core/supervisor/environments.ts";
import { Feed } from "../core/supervisor/feed.ts";
import { JobProcesses } from "../core/supervisor/jobs.ts";
import { Leases } from "../core/supervisor/leases.ts";
import type { EngineLoaders } from "../core/supervisor/supervisor.ts";
import { Supervisor } from "../core/supervisor/supervisor.ts";
import { ACP } from "../engines/acp/definition.ts";
import { WorkerTokens } from "../engines/acp/tokens.ts";
import { GUEST } from "../engines/guest/definition.ts";
import { Screens } from "../engines/guest/screens.ts";
import { NATIVE } from "../engines/native/definition.ts";
import { nativeEngine } from "../engines/native/native.ts";
import { type Validate, withAnswerSchema } from "../engines/shared/answer-schema.ts";
import { WORKFLOW } from "../engines/workflow/definition.ts";
import { LocalHost } from "../host/local/host.ts";
import { Models } from "../models/models.ts";
import { McpServers } from "../tools/mcp/servers.ts";
import { WorkspaceManager } from "../workspaces/manager.ts";
import { Upkeep } from "../workspaces/upkeep.ts";
import { FORMAT } from "./format.ts";

/** Set by the bundler: the JSON of every built-in tool's spec. */
declare const BUILT_SPECS: string | undefined;

const hookModule = (): typeof import("../hooks/interceptor.ts") => require("../hooks/interceptor.ts");

const engines = new Engines([ACP, NATIVE, WORKFLOW, GUEST]);

export function openStore(home: string, clock: Clock, feed = new Feed()): Store {
  const takeDraft = (agentId: string) => feed.clearDraft(agentId);
  return new Store(join(home, "coppice.db"), { clock, format: FORMAT, traitsOf: engines.traitsOf, takeDraft });
}

export interface Coppice {
  services: Provided;
  supervisor: Supervisor;
}

/** Puts together everything below the daemon. The caller holds the home's lock, and starts the supervisor. */
export function openCoppice(
  home: string,
  clock: Clock,
  logFault: CoreServices["logFault"],
  models: Pick<Models, "complete"> = new Models(clock),
): Coppice {
  const feed = new Feed();
  const store = openStore(home, clock, feed);
  const environments = new Environments(home, store.read);
  const core: CoreServices = { home, host: new LocalHost(), clock, store, logFault, feed, environments };
  const workspaceManager = new WorkspaceManager(core);
  const interceptorOf = (agentId: string) => {
    const agent = store.read.agents.get(agentId);
    const { hooks } = store.read.profiles.get(agent.profile);
    return hooks && hookModule().hookInterceptor(services, agent, hooks);
  };
  const forCalls = { ...core, interceptorOf, jobs: new JobProcesses(core), workspaces: workspaceManager };
  // Building the tools' schemas takes milliseconds, which a first request need not wait for.
  const toolModule = (): typeof import("./tools.ts") => require("./tools.ts");
  const tools = lazy(() => toolModule().agentTools(() => services));
  const specs = lazy(() => (typeof BUILT_SPECS === "string" ? JSON.parse(BUILT_SPECS) : tools().map(specOf)));
  const services: Provided = {
    ...forCalls,
    engines,
    tools,
    leases: new Leases(core),
    callContext: (lease, callId) => callContextOf(forCalls, lease, callId),
    workspaceManager,
    upkeep: new Upkeep(workspaceManager.deps),
    workerTokens: new WorkerTokens(),
    mcp: new McpServers(home, clock),
    screens: new Screens(),
  };
  // In a thread, since a schema's pattern can take any time.
  const validate: Validate = async (check, signal) => {
    const { Interpreter } = await import("../engines/workflow/script/interpreter.ts");
    using interpreter = new Interpreter(clock, signal);
    return await interpreter.ask("validate", check);
  };
  const loaders: EngineLoaders = {
    native: async () => withAnswerSchema(nativeEngine({ models, specs, tools, mcp: services.mcp }), validate),
    acp: async () => withAnswerSchema((await import("../engines/acp/acp.ts")).acpEngine(services), validate),
    workflow: async () => (await import("../engines/workflow/workflow.ts")).workflowEngine(services),
  };
  return { services, supervisor: new Supervisor(services, loaders) };
}
