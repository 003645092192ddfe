import { z } from "zod";
import type { Env } from "../../base/env.ts";
import { Refusal } from "../../base/refusal.ts";
import * as field from "../../core/operations/fields.ts";
import type { User } from "../../core/operations/operation.ts";
import { type Context, operation } from "../../core/operations/operation.ts";
import type { Tx } from "../../core/store/tables.ts";
import type { Watcher } from "../../watch/watch.ts";
import { hubIn } from "./table.ts";

const LOGIN = /^OPENCODE_SERVER_(PASSWORD|USERNAME)$/;

const server = field.path.describe("One of the URLs that `hub` lists");

/** The OpenCode servers that a command has named. Each has one watcher, which remembers what it has read. */
export class OpenCodeServers {
  private readonly watchers = new Map<string, { login: string; watcher: Watcher }>();

  readonly operations = {
    opencode: operation({
      summary: "List an OpenCode server's conversations, each with its state and the evidence for it.",
      input: z.strictObject({ server }),
      query: true,
      needs: ["environments"],
      run: async (context, input) => (await this.named(context, input.server)).latest(),
    }),
    openCodeTranscript: operation({
      summary: "Read the last messages of a conversation of an OpenCode server.",
      input: z.strictObject({
        server,
        id: field.word,
        before: field.path.optional().describe("An answer's `earlier`, for the messages before its own"),
      }),
      query: true,
      needs: ["environments"],
      run: async (context, { server: url, id, before }) => (await this.named(context, url)).conversation(id, before),
    }),
    steerOpenCode: operation({
      summary: "Stop a busy sub-agent of an OpenCode server, or send it to the background.",
      input: z.strictObject({ server, id: field.word, action: z.enum(["stop", "background"]) }),
      needs: ["environments"],
      run: async (context, { server: url, id, action }) => (await this.named(context, url))[action](id),
    }),
    forgetOpenCode: operation({
      summary: "Take an OpenCode server off the hub.",
      input: z.strictObject({ server }),
      run: (_, input) => (tx: Tx) => {
        const hub = hubIn(tx).find();
        this.watchers.delete(input.server);
        const forgotten = hub !== undefined && Object.hasOwn(hub.opencode, input.server);
        if (forgotten) {
          delete hub.opencode[input.server];
          hubIn(tx).put(hub);
        }
        return { forgotten };
      },
    }),
  };

  /** Reads the server once, so that a wrong URL or password is refused at the command. */
  async reach(given: string, env: Env): Promise<{ url: string; login: Env }> {
    const url = (await import("../../watch/http.ts")).baseOf(given);
    const login = Object.fromEntries(Object.entries(env).filter(([name]) => LOGIN.test(name)));
    await (await this.watcherOf(url, login)).refresh();
    return { url, login };
  }

  private named({ read, environments }: Context<User, "environments">, url: string): Promise<Watcher> {
    const blob = new Map(Object.entries(hubIn(read).find()?.opencode ?? {})).get(url);
    if (blob) return this.watcherOf(url, environments.load(blob).env);
    throw new Refusal("unknown_server", "The hub does not show that server. Run `coppice web --opencode URL`.");
  }

  private async watcherOf(url: string, env: Env): Promise<Watcher> {
    const { watchOpenCode } = await import("../../watch/watch.ts");
    const { OPENCODE_SERVER_PASSWORD: password, OPENCODE_SERVER_USERNAME: username } = env;
    const login = JSON.stringify([username, password]);
    const known = this.watchers.get(url);
    if (known?.login === login) return known.watcher;
    const watcher = watchOpenCode({ url, password, username });
    this.watchers.set(url, { login, watcher });
    return watcher;
  }
}
