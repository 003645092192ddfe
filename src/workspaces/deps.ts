import type { Queues } from "../base/queues.ts";
import type { CoreServices } from "../core/supervisor/core-services.ts";
import type { Storage } from "./copies/storage.ts";

/** What the parts of the workspaces share. */
export interface WorkspaceDeps extends CoreServices {
  storage: Storage;
  queues: Queues;
  /** The attempt after which each agent's release began. From then on it has no process. */
  releases: Map<string, number>;
}
