import { connect, createServer, type Socket } from "node:net";

export type Address = { host: string; port: number } | { path: string };

export interface Relay {
  /** Where it listens, if that is a port. */
  port: number;
  /** Also cuts the connections that it carries. */
  close(): void;
}

/** Listens at `from`, and joins each connection, byte for byte, to the address that `route` gives. Without one it is cut. */
export function openRelay(
  from: Address,
  route: (client: Socket) => Address | undefined | Promise<Address | undefined>,
): Promise<Relay> {
  return listen(from, (client) => {
    const cut = () => client.destroy();
    Promise.resolve(route(client)).then((to) => (to && !client.destroyed ? join(client, to) : cut()), cut);
  });
}

/** Listens at `from`, and hands each connection to `carry`. */
export function listen(from: Address, carry: (client: Socket) => void): Promise<Relay> {
  const clients = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    clients.add(client);
    // Either end may vanish at any time, and the other learns of it by being cut.
    client.on("error", () => client.destroy()).on("close", () => clients.delete(client));
    carry(client);
  });
  return new Promise((resolve, reject) => {
    server.on("error", reject).listen({ ...from, exclusive: true }, () => {
      const address = server.address();
      resolve({
        port: typeof address === "object" ? (address?.port ?? 0) : 0,
        close() {
          server.close();
          for (const client of clients) client.destroy();
        },
      });
    });
  });
}

function join(client: Socket, to: Address): void {
  const target = connect({ ...to, allowHalfOpen: true, noDelay: true });
  target.on("error", () => client.destroy());
  client.on("close", () => target.end(() => target.destroy()));
  client.pipe(target).pipe(client);
}
