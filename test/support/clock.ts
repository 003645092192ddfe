/** A clock that moves only when it is told to. */
export class ScriptedClock {
  timers = [];
  sleptMs = 0;

  constructor(public time = Date.UTC(2030, 0, 1)) {}

  now() {
    return this.time;
  }

  awake() {
    return this.time - this.sleptMs;
  }

  /** The time of day moves on, and no timer comes nearer. */
  sleep(spanMs) {
    this.time += spanMs;
    this.sleptMs += spanMs;
    for (const timer of this.timers) timer.at += spanMs;
  }

  after(delayMs, fire) {
    const timer = { at: this.time + delayMs, fire };
    this.timers.splice(this.timers.findLastIndex(({ at }) => at <= timer.at) + 1, 0, timer);
    return () => {
      this.timers = this.timers.filter((other) => other !== timer);
    };
  }

  /** Fires each timer that falls due, in order and at its own time. */
  advance(spanMs) {
    const end = this.time + spanMs;
    while (this.timers[0]?.at <= end) {
      const { at, fire } = this.timers.shift();
      this.time = at;
      fire();
    }
    this.time = end;
  }
}
