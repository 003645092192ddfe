// Brings the ports of a service on a host to this machine.
import type { ServicePort, ServiceWatcher } from "../../host/commands.ts";
import { listen, type Relay } from "../../host/local/ports/relay.ts";
import type { Multiplexer } from "../../host/remote/channels.ts";
import type { Connect } from "../../host/remote/requests.ts";
import { tunnel } from "../../host/remote/tunnel.ts";

export class ForwardedPorts implements Disposable {
  /** By their addresses on the host. */
  private readonly relays = new Map<string, Relay>();

  constructor(
    private readonly channels: Multiplexer,
    private readonly watcher: ServiceWatcher,
  ) {}

  /** The system picks each number, or a host could take the port of a program that is yet to start here. */
  async update(ports: ServicePort[]): Promise<void> {
    for (const [url, relay] of this.relays) {
      if (ports.some((each) => each.url === url)) continue;
      relay.close();
      this.relays.delete(url);
    }
    const forwarded: ServicePort[] = [];
    for (const { port, url } of ports) {
      const relay = this.relays.get(url) ?? (await this.forward(url));
      this.relays.set(url, relay);
      forwarded.push({ port, url: `http://127.0.0.1:${relay.port}` });
    }
    this.watcher.onPorts(forwarded);
  }

  [Symbol.dispose](): void {
    for (const relay of this.relays.values()) relay.close();
  }

  private forward(url: string): Promise<Relay> {
    return listen({ host: "127.0.0.1", port: 0 }, (client) => {
      this.watcher.onVisit();
      tunnel(client, this.channels.open({ kind: "connect", url } satisfies Connect));
    });
  }
}
