import type { CoreServices } from "../core/supervisor/core-services.ts";

/** What the parts of the workspaces share. */
export interface WorkspaceDeps extends CoreServices {
  /** The attempt after which each agent's release began. From then on it has no process. */
  releases: Map<string, number>;
}
