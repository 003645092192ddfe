import type { Clock } from "../base/clock.ts";
import type { Store } from "../store/store.ts";
import type { Environments } from "./environments.ts";
import type { Feed } from "./feed.ts";
import type { Jobs } from "./jobs.ts";
import type { Workspaces } from "./workspaces/workspaces.ts";

/** What one daemon has one of, and every part of it may use. */
export interface Basics {
  /** COPPICE_HOME. */
  home: string;
  clock: Clock;
  store: Store;
  feed: Feed;
  environments: Environments;
  /** For a fault that has no caller to be thrown to. */
  logFault(doing: string, error: unknown): void;
}

export interface Services extends Basics {
  jobs: Jobs;
  workspaces: Workspaces;
}
