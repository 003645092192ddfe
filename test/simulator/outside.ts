// Work outside the event loop: files, git and a script's thread. It is all real, but it is done one piece at a time,
// in a fixed order and only when the simulation says so. How long a piece takes then decides nothing.
import { spyOn } from "bun:test";
import { promises } from "node:fs";
import * as files from "node:fs/promises";
import { join } from "node:path";
import { Refusal } from "../../src/base/refusal.ts";
import { ROOT } from "../support/scene.ts";
import { turn } from "../support/world.ts";

const FILE_CALLS = "access copyFile lstat mkdir open readdir readFile readlink rename rm stat symlink writeFile";
const { Worker: Thread } = globalThis;

// The product loads these on first use, which would make the first seed of a process differ from the rest.
const modules = new Bun.Glob("{engines,host,workspaces}/**/*.ts").scanSync({ cwd: join(ROOT, "src"), absolute: true });
for (const name of ["diff", ...modules]) if (!name.endsWith("thread.ts")) await import(name);

/** What all that a crashed daemon still tries is answered with. */
export const CRASHED = new Refusal("daemon_leaving", "The daemon has crashed.");

/** The product yields a turn here and there, so one turn does not bring it to rest. */
const rest = () => turn().then(turn).then(turn);

export class Outside {
  private queue = [];
  private isCutOff = false;
  private patches = new DisposableStack();

  /** Takes over the work that is done in the folder `top`. */
  constructor(private top) {
    // The source reaches these calls both ways, and a patch of one way is not seen from the other.
    for (const owner of [files, promises]) {
      for (const name of FILE_CALLS.split(" ")) this.patch(owner, name, this.fileCall);
    }
    this.patch(Bun, "spawn", this.spawn);
    globalThis.Worker = threadOf(this);
    this.patches.defer(() => (globalThis.Worker = Thread));
  }

  /** For as long as this lasts, `stand` gets the calls of a function, with the real one before their arguments. */
  patch(owner, name, stand) {
    const real = owner[name];
    const spy = spyOn(owner, name).mockImplementation((...args) => stand(real, ...args));
    this.patches.defer(() => spy.mockRestore());
  }

  enqueue(work) {
    return new Promise((resolve, reject) => {
      this.queue.push(() => (this.isCutOff ? reject(CRASHED) : work().then(resolve, reject)));
    });
  }

  /**
   * Goes on until all that is left waits for a commit, a pause or a timer, or until `piecesMax` of the pieces that wait
   * now are done. What a piece leads to is done with it, since how many pieces a job takes depends on caches.
   */
  async settle(piecesMax = Infinity) {
    await rest();
    const waiting = this.queue.splice(0, piecesMax);
    const later = this.queue.splice(0);
    for (const piece of waiting) {
      await piece();
      await this.settle();
    }
    this.queue.unshift(...later);
  }

  /** Fails all that a crashed daemon has asked for or goes on to ask for, so that it touches nothing and holds no lock. */
  async cutOff() {
    this.isCutOff = true;
    await this.settle();
    this.isCutOff = false;
  }

  private fileCall = (real, path, ...args) => {
    if (!String(path).startsWith(this.top)) return real(path, ...args);
    return this.enqueue(() => real(path, ...args)).then((value) => (value?.fd ? this.handleOf(value) : value));
  };

  private handleOf(file) {
    const get = (_, name) => {
      if (typeof file[name] !== "function") return file[name];
      const closes = name === "close" || name === Symbol.asyncDispose;
      // A crash closes files too.
      return (...args) =>
        this.enqueue(() => file[name](...args)).catch((error) => (closes ? file.close() : Promise.reject(error)));
    };
    return new Proxy(file, { get });
  }

  private spawn = (real, argv, options) => {
    const ended = this.enqueue(async () => {
      const child = real(argv, options);
      return Promise.all([child.exited, child.stdout?.bytes(), child.stderr?.text()]);
    });
    const part = (index) => ended.then((parts) => parts[index]);
    return {
      get exited() {
        return part(0);
      },
      stdout: {
        text: async () => Buffer.from(await part(1)).toString(),
        async *[Symbol.asyncIterator]() {
          yield await part(1);
        },
      },
      stderr: { text: () => part(2) },
      // Nobody waits for it, so nobody is there to hear of a crash.
      unref: () => Promise.allSettled([ended]),
    };
  };

  [Symbol.dispose]() {
    this.patches.dispose();
  }
}

/** A `Worker` for which each message, with its answer, is one piece of work. */
function threadOf(outside) {
  return class {
    private thread;
    private isEnded = false;

    constructor(...args) {
      this.start = () => new Thread(...args);
    }

    postMessage(message) {
      const ask = async () => {
        if (this.isEnded) return;
        this.thread ??= this.start();
        const { promise, resolve, reject } = Promise.withResolvers();
        Object.assign(this.thread, { onmessage: resolve, onerror: reject });
        this.thread.postMessage(message);
        this.onmessage(await promise);
      };
      outside.enqueue(ask).catch((error) => this.onerror(error));
    }

    terminate() {
      this.isEnded = true;
      this.thread?.terminate();
    }
  };
}
