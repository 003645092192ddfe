import { type Reader, socketHandlers, type Wire } from "../base/socket.ts";

/** The two things that a client needs of the runtime under it. */
export interface Runtime {
  /** Rejects with the system's error if nothing listens there. */
  connect(path: string, accept: (wire: Wire) => Reader): Promise<void>;
  /** Starts a program that outlives this one, and gives its output. */
  detach(program: string, args: string[], env: Record<string, string>): AsyncIterable<Uint8Array>;
}

export const bunRuntime: Runtime = {
  async connect(path, accept) {
    await Bun.connect({ unix: path, socket: socketHandlers(accept) });
  },
  async *detach(program, args, env) {
    const child = Bun.spawn([program, ...args], { cwd: "/", env, detached: true, stdio: ["ignore", "pipe", "ignore"] });
    try {
      yield* child.stdout;
    } finally {
      child.unref();
    }
  },
};
