import { Refusal } from "../../base/refusal.ts";
import type { AgentTool, Engine } from "../../engines/engine.ts";
import type { Services } from "../../supervisor/services.ts";

export async function loadAcpEngine(_services: Services, _tools: AgentTool[]): Promise<Engine> {
  throw new Refusal("no_engine", "This build cannot run ACP workers.");
}
