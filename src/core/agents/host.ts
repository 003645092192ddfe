// Which host a new agent works on. Undefined stands for this machine.

import { Refusal } from "../../base/refusal.ts";
import { findHost, LOCAL_HOST } from "../../config/hosts.ts";
import type { Settings } from "../../config/settings.ts";
import type { Agent } from "../store/agents.ts";

interface HostRequest {
  parent: Agent | undefined;
  /** The host that the call or the type names. */
  asked: string | undefined;
  /** It would have a worktree and no other folder wherever it ran, so the `childHost` setting applies. */
  isSelfContained: boolean;
  /** Another vendor's program drives it, with file tools and commands of its own. */
  isForeign: boolean;
}

export function chooseHost(settings: Pick<Settings, "hosts" | "childHost">, request: HostRequest): string | undefined {
  const { parent, asked, isSelfContained, isForeign } = request;
  const named = (name: string) => (name.toLowerCase() === LOCAL_HOST ? undefined : findHost(settings.hosts, name).name);
  if (asked !== undefined) {
    const host = named(asked);
    if (host === undefined || !isForeign) return host;
    throw new Refusal("bad_input", "Another vendor's agent runs only on this machine. Leave out host, or its type.");
  }
  if (!parent || isForeign) return undefined;
  return parent.workspace.host ?? (isSelfContained && settings.childHost ? named(settings.childHost) : undefined);
}
