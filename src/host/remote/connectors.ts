import type { Connector } from "./connector.ts";
import { KubernetesConnector } from "./connectors/kubernetes/connector.ts";
import type { PodSettings } from "./connectors/kubernetes/manifest.ts";
import type { LocalSide } from "./connectors/local-side.ts";
import { SshConnector } from "./connectors/ssh.ts";

/** Cheap to call: what must last from one connection to the next is kept by the modules, or on disk. */
export function connectorFor(
  host: { name: string; kubernetes?: PodSettings; ssh?: string },
  local: LocalSide,
): Connector {
  if (host.kubernetes) return new KubernetesConnector(host.name, host.kubernetes, local);
  if (host.ssh) return new SshConnector(host.ssh, local);
  throw new Error(`The host ${host.name} is of no kind.`);
}
