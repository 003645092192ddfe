// Tells a server that is still being built, as by `go run` or `cargo run`, from a service that will open no port.
import { systemClock } from "../../../base/clock.ts";
import { readUsage } from "../processes/usage.ts";

/** Any service gets this long, since it may be waiting for the disk or the network. */
const START_UP_MS_MIN = 5000;
/** Readings in a row in which it wants no processor. One alone may fall between two steps of a build. */
const IDLE_READINGS = 2;

export class StartUp {
  private readonly startedAt = systemClock.awake();
  private idleReadings = 0;

  constructor(private readonly leader: number) {}

  /** True once, at the call that finds the service's processes at rest. */
  async hasJustEnded(): Promise<boolean> {
    const isEarly = systemClock.awake() - this.startedAt < START_UP_MS_MIN;
    if (isEarly || this.idleReadings === IDLE_READINGS) return false;
    const usage = (await readUsage([this.leader])).get(this.leader);
    this.idleReadings = usage?.isRunnable ? 0 : this.idleReadings + 1;
    return this.idleReadings === IDLE_READINGS;
  }
}
