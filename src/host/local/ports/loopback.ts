// One agent's loopback, for as long as it has a background command.
//
// Its offline sandboxed commands run inside a private network. The others, which have `network` or no sandbox, run
// outside, in the machine's. A service's ports are relayed from its side to the other, under the same numbers.

import { sleep, systemClock } from "../../../base/clock.ts";
import { lazy } from "../../../base/lazy.ts";
import { Queue } from "../../../base/queues.ts";
import type { CommandRequest, ServicePort, ServiceWatcher } from "../../commands.ts";
import type { Processes } from "../processes/owned.ts";
import type { Route } from "./bridge.ts";
import type { Forwarder } from "./forwarder.ts";
import { PrivateLoopback } from "./private-loopback.ts";
import { openRelay } from "./relay.ts";
import { type Listener, listenerFinder } from "./sockets.ts";
import { StartUp } from "./start-up.ts";

/** A server is looked at often while it starts, and then seldom. */
const POLL_MS = { first: 25, growth: 1.15, max: 2000 };
const PORTS_MAX = 32;

/** A port of a service, and what carries it to the other side. */
interface Published extends ServicePort {
  listener: Listener;
  /** Its part inside the private network. */
  route?: Route;
  close?(): void;
}

interface Service {
  isInside: boolean;
  watcher: ServiceWatcher;
  find(): Promise<Listener[]>;
  /** By address. */
  ports: Map<string, Published>;
}

export class Loopback {
  /** How many commands use it. */
  users = 0;
  readonly outsiders = new Set<Processes>();
  private readonly services = new Set<Service>();
  private inside: PrivateLoopback | undefined;
  private readonly openInside = lazy(async () => {
    this.inside = await PrivateLoopback.open(this.firstRequest);
    return this.inside;
  });
  private readonly updates = new Queue();
  private sockets = 0;
  private routed = "[]";

  constructor(
    private readonly firstRequest: Pick<CommandRequest, "home" | "directory">,
    private readonly forwarder: Forwarder,
  ) {}

  /** Makes every service reachable for a command that is about to start. Returns what to put before its program. */
  async admit(isInside: boolean): Promise<string[]> {
    const launcher = isInside ? (await this.openInside()).launcher() : [];
    await this.update([...this.services].filter((service) => service.isInside !== isInside));
    return launcher;
  }

  /** Publishes the ports of a service, as they come and go, until `signal` aborts. Resolves once they are closed. */
  async watch(processes: Processes, isInside: boolean, watcher: ServiceWatcher, signal: AbortSignal): Promise<void> {
    // A visit to a port of the machine's own passes through no relay.
    const onConnection = isInside ? undefined : watcher.onVisit;
    const find = listenerFinder(processes, (isInside && this.inside?.pid) || process.pid, onConnection);
    const service: Service = { isInside, watcher, find, ports: new Map() };
    this.services.add(service);
    const startUp = new StartUp(processes.leader);
    try {
      for (let ms = POLL_MS.first; !signal.aborted; ms = Math.min(ms * POLL_MS.growth, POLL_MS.max)) {
        await sleep(systemClock, ms, signal);
        if (!signal.aborted) await this.update([service]);
        const isAtRest = service.ports.size === 0 && (await startUp.hasJustEnded());
        // In its turn, or it could follow the news of a port.
        if (isAtRest) await this.updates.run(async () => service.ports.size === 0 && watcher.onPorts([]));
      }
    } finally {
      this.services.delete(service);
      await this.updates.drained();
      for (const port of service.ports.values()) port.close?.();
      await this.update([]);
    }
  }

  async close(): Promise<void> {
    await this.inside?.close();
  }

  /** Looks at these services again, and makes the relays match. Updates take turns. */
  private update(services: Service[]): Promise<void> {
    return this.updates.run(async () => {
      const changed: Service[] = [];
      for (const service of services)
        if (this.services.has(service) && (await this.look(service))) changed.push(service);
      await this.reroute();
      for (const { watcher, ports } of changed) {
        watcher.onPorts([...ports.values()].map(({ port, url, isShadowed }) => ({ port, url, isShadowed })));
      }
    });
  }

  /** Whether its ports have changed. */
  private async look(service: Service): Promise<boolean> {
    const { ports, isInside, watcher } = service;
    const found = new Map((await service.find()).slice(0, PORTS_MAX).map((each) => [urlOf(each), each]));
    const added = [...found].filter(([address]) => !ports.has(address));
    // A server that restarts on each edit keeps its link, so a port is given up only when another has come.
    const gone = added.length > 0 ? [...ports].filter(([address]) => !found.has(address)) : [];
    for (const [address, published] of gone) {
      published.close?.();
      ports.delete(address);
    }
    for (const [address, listener] of added) {
      ports.set(
        address,
        isInside ? await this.carryOut(listener, watcher) : { listener, port: listener.port, url: address },
      );
    }
    return added.length > 0;
  }

  private async carryOut(listener: Listener, { onVisit }: ServiceWatcher): Promise<Published> {
    const name = `${++this.sockets}.sock`;
    const address = { path: (await this.openInside()).socketPath(name) };
    const { port, isShadowed, close } = await this.forwarder.forward({
      port: listener.port,
      address,
      outsiders: this.outsiders,
      onVisit,
    });
    const url = urlOf({ host: "127.0.0.1", port });
    return { listener, port: listener.port, url, isShadowed, route: [{ path: name }, listener], close };
  }

  private async reroute(): Promise<void> {
    const { inside } = this;
    if (!inside?.isAlive) return;
    const routes: Route[] = [];
    for (const service of [...this.services]) {
      for (const published of service.ports.values()) {
        published.route ??= await this.carryIn(service, published, inside);
        routes.push(published.route);
      }
    }
    if (JSON.stringify(routes) !== this.routed) await inside.route(routes);
    this.routed = JSON.stringify(routes);
  }

  private async carryIn({ find }: Service, published: Published, inside: PrivateLoopback): Promise<Route> {
    const name = `${++this.sockets}.sock`;
    const { listener } = published;
    // Once the service has let its port go, another program may have it, which offline commands must not reach.
    const ifStillOwn = async () => (await find()).find(({ port }) => port === listener.port);
    const relay = await openRelay({ path: inside.socketPath(name) }, ifStillOwn);
    published.close = relay.close;
    return [{ host: "127.0.0.1", port: listener.port }, { path: name }];
  }
}

function urlOf({ host, port }: Listener): string {
  return `http://${host === "::1" ? "localhost" : host}:${port}`;
}
