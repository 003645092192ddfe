import type { Services } from "../../supervisor/services.ts";
import type { Api } from "../dispatch.ts";

/** The daemon's HTTP side. It listens only once a client has asked for it. */
export class Http {
  constructor(
    _services: Services,
    /** All that a user can do, including `operations` below. */
    _api: () => Api,
    /** Call when `isIdle` may have changed. */
    _onChange: () => void,
  ) {
    void this.operations;
  }

  readonly operations = {};

  /** False keeps the daemon from leaving. */
  get isIdle(): boolean {
    return true;
  }

  /** At boot. */
  restore(): void {
    return;
  }

  async close(): Promise<void> {
    return;
  }
}
