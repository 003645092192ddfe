import { join } from "node:path";
import type { Clock } from "../base/clock.ts";
import { lazy } from "../base/lazy.ts";
import { specOf } from "../core/calls/spec.ts";
import { Store } from "../core/store/store.ts";
import { Environments } from "../core/supervisor/environments.ts";
import { Feed } from "../core/supervisor/feed.ts";
import { Jobs } from "../core/supervisor/jobs.ts";
import type { CoreServices, Services } from "../core/supervisor/services.ts";
import { type Engines, Supervisor } from "../core/supervisor/supervisor.ts";
import { nativeEngine } from "../engines/native/native.ts";
import { LocalHost } from "../host/local/host.ts";
import { Models } from "../models/models.ts";
import { McpServers } from "../tools/mcp/servers.ts";
import { Workspaces } from "../workspaces/workspaces.ts";

/** Set by the bundler: the JSON of every built-in tool's spec. */
declare const BUILT_SPECS: string | undefined;

export interface Coppice {
  services: Services;
  supervisor: Supervisor;
}

/** Puts together everything below the daemon. The caller holds the home's lock, and starts the supervisor. */
export function openCoppice(
  home: string,
  clock: Clock,
  logFault: CoreServices["logFault"],
  models: Pick<Models, "complete"> = new Models(clock),
): Coppice {
  const store = new Store(join(home, "coppice.db"), clock);
  const core: CoreServices = {
    home,
    host: new LocalHost(),
    clock,
    store,
    logFault,
    feed: new Feed(),
    environments: new Environments(home, store.read),
  };
  const services: Services = { ...core, jobs: new Jobs(core), workspaces: new Workspaces(core) };
  const tools = lazy(async () => (await import("./tools.ts")).agentTools(services));
  const specs = lazy(async () =>
    typeof BUILT_SPECS === "string" ? JSON.parse(BUILT_SPECS) : (await tools()).map(specOf),
  );
  const engines: Engines = {
    native: async () => nativeEngine({ models, specs, tools, mcp: new McpServers(home, clock) }),
    acp: async () => (await import("../engines/acp/index.ts")).loadAcpEngine(services),
    workflow: async () => (await import("../engines/workflow/operations/index.ts")).loadWorkflowEngine(services),
  };
  return { services, supervisor: new Supervisor(services, engines) };
}
