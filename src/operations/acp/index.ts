import type { Engine } from "../../engines/engine.ts";
import type { Services } from "../../supervisor/services.ts";
import { issueToken } from "../guests/tokens.ts";

export async function loadAcpEngine(services: Services): Promise<Engine> {
  const { acpEngine } = await import("../../engines/acp/acp.ts");
  return acpEngine({
    clock: services.clock,
    issueToken: (agentId) => issueToken(services, agentId),
    lackedKeys: (run) => services.environments.lackedKeys(run.agent().rootId, run.settings),
  });
}
