import { BUILD, type Build } from "../base/build.ts";
import { Refusal } from "../base/refusal.ts";
import type { Reader, Wire } from "../base/socket.ts";
import { type ClientLine, type DaemonLine, type Hello, LINE_CHARS_MAX, lineSplitter } from "../base/wire.ts";
import type { Provided } from "../core/operations/operation.ts";
import { realFolder, type User } from "../core/operations/operation.ts";
import { type Api, dispatch, wireErrorOf } from "./dispatch.ts";

export interface ConnectionOwner {
  services: Provided;
  /** A table that has the operation, if there is one of that name. */
  apiFor(name: string): Api;
  /** Resolves once the client's calls may run. */
  greet(hello: Hello): Promise<void>;
  leave(): void;
}

function isNewer({ version, builtAt }: Build): boolean {
  return (Bun.semver.order(version, BUILD.version) || builtAt - BUILD.builtAt) > 0;
}

/** Serves one client. Its calls are aborted when it goes; the agents that it started are not. */
export function serveConnection(owner: ConnectionOwner, wire: Wire): Reader {
  const calls = new Map<number, AbortController>();
  let user: Promise<User> | undefined;

  /** Resolves when the line has left our buffers, so a client that stops reading holds up only its own stream. */
  const write = (line: DaemonLine) => wire.write(`${JSON.stringify(line)}\n`);

  async function answer(id: number, doing: string, work: (signal: AbortSignal) => Promise<unknown>): Promise<void> {
    const controller = new AbortController();
    calls.set(id, controller);
    try {
      await write({ id, value: (await work(controller.signal)) ?? null });
    } catch (error) {
      if (!controller.signal.aborted) await write({ id, error: wireErrorOf(owner.services, doing, error) });
    } finally {
      calls.delete(id);
    }
  }

  async function welcome(hello: Hello): Promise<User> {
    if (isNewer(hello.build)) {
      setImmediate(owner.leave);
      throw new Refusal("daemon_leaving", "The daemon is making way for a newer one. Try again.");
    }
    await owner.greet(hello);
    const folder = realFolder(hello.folder);
    const { upkeep, logFault } = owner.services;
    await upkeep.followMove(folder).catch((error) => logFault(`following a move to ${folder}`, error));
    return { kind: "user", folder, env: hello.env };
  }

  function receive(line: ClientLine): void {
    if ("hello" in line) {
      const welcomed = welcome(line.hello);
      user = welcomed;
      void answer(line.id, "greeting a client", async () => (await welcomed) && BUILD);
    } else if ("ping" in line) {
      void write({ id: line.id, value: null });
    } else if ("cancel" in line) {
      calls.get(line.id)?.abort();
    } else {
      void answer(line.id, line.operation, async (signal) => {
        if (!user) throw new Refusal("no_hello", "A client must begin with hello. Use the package's client.");
        const from = { caller: await user, signal };
        return dispatch(owner.apiFor(line.operation), owner.services, from, line.operation, line.input, (event) =>
          write({ id: line.id, event }),
        );
      });
    }
  }

  const split = lineSplitter((line) => receive(JSON.parse(line)), LINE_CHARS_MAX);
  return {
    onText(chunk) {
      try {
        split(chunk);
      } catch (error) {
        owner.services.logFault("reading from a client", error);
        wire.end();
      }
    },
    onClose() {
      for (const controller of calls.values()) controller.abort();
    },
  };
}
