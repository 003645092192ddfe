import { join } from "node:path";
import type { Clock } from "../base/clock.ts";
import { lazy } from "../base/lazy.ts";
import { nativeEngine } from "../engines/native/native.ts";
import { specOf } from "../engines/spec.ts";
import { Models } from "../models/models.ts";
import { Store } from "../store/store.ts";
import { Environments } from "../supervisor/environments.ts";
import { Feed } from "../supervisor/feed.ts";
import { Jobs } from "../supervisor/jobs.ts";
import type { Basics, Services } from "../supervisor/services.ts";
import { type Engines, Supervisor } from "../supervisor/supervisor.ts";
import { Workspaces } from "../supervisor/workspaces/workspaces.ts";
import { McpServers } from "../tools/mcp/servers.ts";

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
  logFault: Basics["logFault"],
  models: Pick<Models, "complete"> = new Models(clock),
): Coppice {
  const store = new Store(join(home, "coppice.db"), clock);
  const basics: Basics = {
    home,
    clock,
    store,
    logFault,
    feed: new Feed(),
    environments: new Environments(home, store.read),
  };
  const services: Services = { ...basics, jobs: new Jobs(basics), workspaces: new Workspaces(basics) };
  const tools = lazy(async () => (await import("./tools.ts")).agentTools(services));
  const specs = lazy(async () =>
    typeof BUILT_SPECS === "string" ? JSON.parse(BUILT_SPECS) : (await tools()).map(specOf),
  );
  const engines: Engines = {
    native: async () => nativeEngine({ models, specs, tools, mcp: new McpServers(home, clock) }),
    acp: async () => (await import("./acp/index.ts")).loadAcpEngine(services),
    workflow: async () => (await import("./workflows/index.ts")).loadWorkflowEngine(services),
  };
  return { services, supervisor: new Supervisor(services, engines) };
}
