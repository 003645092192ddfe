import type { Clock } from "../../base/clock.ts";
import type { Host } from "../../host/host.ts";
import type { Store } from "../store/store.ts";
import type { Environments } from "./environments.ts";
import type { Feed } from "./feed.ts";

/** What one daemon has one of, and every part of it may use. */
export interface CoreServices {
  /** COPPICE_HOME. */
  home: string;
  /** This machine. An agent's own host is in its call context. */
  host: Host;
  clock: Clock;
  store: Store;
  feed: Feed;
  environments: Environments;
  /** For a fault that has no caller to be thrown to. */
  logFault(doing: string, error: unknown): void;
}
