// Brings the ports of private loopbacks to the machine's own.
import type { Socket } from "node:net";
import { hasCode } from "../../../base/refusal.ts";
import type { Processes } from "../processes/owned.ts";
import { type Address, openRelay, type Relay } from "./relay.ts";
import { isOfAnotherUser, peerOf, socketsOf, tcpSockets } from "./sockets.ts";

const HOST = "127.0.0.1";
/** Higher numbers, the hub's among them, are not given to a service, which could then pass for what was there before. */
const OWN_NUMBER_MAX = 9999;

export interface Target {
  /** Its number in its own loopback. */
  port: number;
  address: Address;
  /** The commands of its agent that run outside that loopback, and know it by that number all the same. */
  outsiders: Iterable<Processes>;
  onVisit(): void;
}

export interface Forward {
  /** Where the user reaches it. */
  port: number;
  /** Another program has its own number here, so not even its agent's outsiders reach it by that. */
  isShadowed: boolean;
  close(): void;
}

/** One port of this machine, for all the services that have its number. */
interface Shared {
  /** Undefined if another program has the port. */
  relay: Promise<Relay | undefined>;
  targets: Set<Target>;
  /** The one whose link it is. It does not pass to the others, whose app an open page would then show. */
  owner?: Target;
}

export class Forwarder {
  private readonly ports = new Map<number, Shared>();

  async forward(target: Target): Promise<Forward> {
    const shared = this.ports.getOrInsertComputed(target.port, () => share(target));
    shared.targets.add(target);
    const relay = await shared.relay;
    const leave = () => {
      shared.targets.delete(target);
      if (shared.targets.size > 0) return;
      this.ports.delete(target.port);
      relay?.close();
    };
    if (relay && shared.owner === target) return { port: target.port, isShadowed: false, close: leave };
    const own = await openRelay({ host: HOST, port: 0 }, async (client) => {
      const peer = await peerOf(client);
      return peer && isOfAnotherUser(peer) ? undefined : visit(target);
    });
    return {
      port: own.port,
      isShadowed: !relay,
      close() {
        own.close();
        leave();
      },
    };
  }
}

function share(first: Target): Shared {
  const { port } = first;
  const listen = async () => {
    // A program that has only the IPv6 side would go on answering to `localhost`.
    if ((await tcpSockets(process.pid)).some((socket) => socket.isListening && socket.port === port)) return undefined;
    return openRelay({ host: HOST, port }, (client) => route(shared, client)).catch((error) =>
      hasCode(error, "EADDRINUSE", "EACCES") ? undefined : Promise.reject(error),
    );
  };
  const shared: Shared = { relay: listen(), targets: new Set(), owner: port <= OWN_NUMBER_MAX ? first : undefined };
  return shared;
}

/** An agent's own command gets that agent's service, and the user's other programs the owner's. */
async function route({ targets, owner }: Shared, client: Socket): Promise<Address | undefined> {
  const theirs = await peerOf(client);
  if (theirs && isOfAnotherUser(theirs)) return undefined;
  const callers = [...targets].flatMap((target) =>
    target === owner ? [] : [...target.outsiders].map((processes) => ({ target, processes })),
  );
  if (callers.length > 0) {
    const open = await Promise.all(callers.map(({ processes }) => socketsOf(processes)));
    const caller = theirs && callers.find((_, index) => open[index]?.has(theirs.inode));
    if (caller) return visit(caller.target);
  }
  return owner && targets.has(owner) ? visit(owner) : undefined;
}

function visit(target: Target): Address {
  target.onVisit();
  return target.address;
}
