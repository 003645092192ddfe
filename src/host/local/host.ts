import type { Host } from "../host.ts";

/** This machine. */
export class LocalHost implements Host {
  readonly platform = process.platform;
}
