import { join } from "node:path";
import type { Clock } from "../base/clock.ts";
import { nativeEngine } from "../engines/native/native.ts";
import { Models } from "../models/models.ts";
import { Store } from "../store/store.ts";
import { Environments } from "../supervisor/environments.ts";
import { Feed } from "../supervisor/feed.ts";
import { Jobs } from "../supervisor/jobs.ts";
import type { Basics, Services } from "../supervisor/services.ts";
import { type Engines, Supervisor } from "../supervisor/supervisor.ts";
import { Workspaces } from "../supervisor/workspaces/workspaces.ts";
import { McpServers } from "../tools/mcp/servers.ts";
import { loadAcpEngine } from "./acp/index.ts";
import { agentTools } from "./tools.ts";
import { loadWorkflowEngine } from "./workflows/index.ts";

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
  const engines: Engines = {
    native: async () => nativeEngine({ models, tools: agentTools(services), mcp: new McpServers(home, clock) }),
    acp: () => loadAcpEngine(services, agentTools(services)),
    workflow: () => loadWorkflowEngine(services),
  };
  return { services, supervisor: new Supervisor(services, engines) };
}
