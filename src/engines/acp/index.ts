import type { Engine } from "../../core/engine.ts";
import type { Services } from "../../core/supervisor/services.ts";
import { issueToken } from "./tokens.ts";

export async function loadAcpEngine(services: Services): Promise<Engine> {
  const { acpEngine } = await import("./acp.ts");
  return acpEngine({
    clock: services.clock,
    issueToken: (agentId) => issueToken(services, agentId),
    lackedKeys: (run) => services.environments.lackedKeys(run.agent().rootId, run.settings),
  });
}
