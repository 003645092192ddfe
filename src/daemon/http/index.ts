import type { Server } from "bun";
import { z } from "zod";
import { hasCode } from "../../base/refusal.ts";
import * as field from "../../core/operations/fields.ts";
import type { Provided } from "../../core/operations/operation.ts";
import { type Context, lookupOf, operation, type User } from "../../core/operations/operation.ts";
import { resolveAddress } from "../../core/tree/addresses.ts";
import type { Api } from "../dispatch.ts";
import type { App } from "./app.ts";
import { hub } from "./caller.ts";
import { OpenCodeServers } from "./opencode.ts";
import { Presence } from "./presence.ts";
import type { StreamSocket } from "./socket.ts";
import type { Hub } from "./table.ts";
import { hubIn } from "./table.ts";

/** How long a link that was just given out keeps the daemon, for a person who has yet to open it. */
const LINK_MS = 10 * 60_000;
const SOCKET_MESSAGE_BYTES_MAX = 64_000;

type Address = Pick<Hub, "port" | "token">;

const webInput = z.strictObject({
  target: field.address.optional().describe("Link to this agent"),
  opencode: field.path.optional().describe("Link to the conversations of the OpenCode server at this URL"),
});

/** The daemon's HTTP side. It listens only once a client has asked for it, and loads the rest at its first request. */
export class Http {
  readonly operations;
  private readonly opencode = new OpenCodeServers();
  private readonly presence: Presence;
  private listening: { server: Server<StreamSocket>; address: Address } | undefined;
  private app: Promise<App> | undefined;
  private holds = 0;

  constructor(
    private readonly services: Provided,
    /** All that a user can do, including `operations`. */
    private readonly api: () => Api,
    /** Called when `isIdle` may have changed. */
    private readonly onChange: () => void,
  ) {
    this.presence = new Presence(services.home, services.logFault);
    const web = operation({
      summary: "Serve the hub, on behalf of this client, and give a link to it. The link holds the token.",
      input: webInput,
      needs: ["environments", "clock"],
      run: (context, input) => this.link(context, input),
    });
    this.operations = { web, hub, ...this.opencode.operations };
  }

  /** False keeps the daemon from leaving. */
  get isIdle(): boolean {
    return this.holds === 0;
  }

  /** At boot, so that earlier links and open pages work again. */
  restore(): void {
    const { store, logFault } = this.services;
    const stored = hubIn(store.read).find();
    if (!stored || !this.presence.mayReuseAddress) return;
    const serve = async () => {
      const address = this.listen(stored);
      if (address.token !== stored.token)
        await store.transact((tx) => hubIn(tx).put({ ...hubIn(tx).get(), ...address }));
    };
    serve().catch((error) => logFault("serving the hub again", error));
  }

  /** Before the daemon leaves with no page open, since none then has to find the hub again. */
  retireAddress(): void {
    this.presence.end();
  }

  async close(): Promise<void> {
    await this.listening?.server.stop(true);
  }

  private async link(
    context: Context<User, "environments" | "clock">,
    { target, opencode }: z.infer<typeof webInput>,
  ): Promise<{ url: string }> {
    const { read, transact, environments, caller, clock } = context;
    const agent = target && resolveAddress(read, caller, target);
    const lookup = lookupOf(context);
    const server = opencode && (await this.opencode.reach(opencode, caller.env));
    const address = await transact((tx) => {
      const stored = hubIn(tx).find();
      const servers = { ...stored?.opencode };
      if (server) servers[server.url] = environments.store(tx, { ...lookup, env: server.login });
      const env = environments.store(tx, lookup);
      const served = this.listen(this.presence.mayReuseAddress ? stored : undefined);
      hubIn(tx).put({ ...served, folder: caller.folder, env, opencode: servers });
      return served;
    });
    clock.after(LINK_MS, this.hold());
    const agentPath = agent ? `agents/${agent.id}` : "";
    const path = server ? `opencode/${encodeURIComponent(server.url)}` : agentPath;
    return { url: `http://127.0.0.1:${address.port}/${path}#token=${address.token}` };
  }

  private listen(earlier?: Address): Address {
    if (this.listening) return this.listening.address;
    try {
      const server = Bun.serve<StreamSocket>({
        hostname: "127.0.0.1",
        port: earlier?.port ?? 0,
        development: false,
        fetch: async (request, self) => (await this.load()).fetch(request, self),
        websocket: {
          maxPayloadLength: SOCKET_MESSAGE_BYTES_MAX,
          open: (socket) => socket.data.open(socket),
          message: (socket, message) => socket.data.receive(socket, String(message)),
          drain: (socket) => socket.data.drain(),
          close: (socket) => socket.data.close(),
        },
      });
      const token = earlier?.token ?? crypto.getRandomValues(new Uint8Array(24)).toHex();
      this.listening = { server, address: { port: Number(server.port), token } };
      this.presence.begin();
      return this.listening.address;
    } catch (error) {
      // Whoever has our port may have been sent the token, so that changes too.
      if (earlier && hasCode(error, "EADDRINUSE")) return this.listen();
      throw error;
    }
  }

  private load(): Promise<App> {
    this.app ??= import("./app.ts").then(({ createApp }) => {
      // A page may not choose whom the hub acts for, or which servers it reaches.
      const { web: _, ...api } = this.api();
      return createApp({ services: this.services, api, hold: () => this.hold() });
    });
    return this.app;
  }

  /** Keeps the daemon until the returned function is called. */
  private hold(): () => void {
    this.holds++;
    this.onChange();
    return () => {
      this.holds--;
      this.onChange();
    };
  }
}
