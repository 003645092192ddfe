import type { Engines } from "../agents/engines.ts";
import type { AgentTool, CallContext } from "../calls/tool.ts";
import type { CoreServices } from "./core-services.ts";
import type { Run } from "./engine.ts";
import type { Interceptor } from "./interceptor.ts";
import type { JobProcesses } from "./jobs.ts";
import type { Lease, Leases } from "./leases.ts";
import type { WorkspaceProvider } from "./workspace-provider.ts";

/** All that the daemon puts together for the core. */
export interface Services extends CoreServices {
  leases: Leases;
  jobs: JobProcesses;
  workspaces: WorkspaceProvider;
  engines: Engines;
  /** Undefined for an agent in whose life no feature has a say. */
  interceptorOf(agentId: string): Interceptor<Run> | undefined;
  /** `callId` lets the call's request, and the answer, be found again after a restart. */
  callContext(lease: Lease, callId: string): CallContext;
  /** Every tool that Coppice itself gives a model, in the order in which they are sent. Loaded on first use. */
  tools(): AgentTool[];
}
