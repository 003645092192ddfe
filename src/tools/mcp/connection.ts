// One session with a server: one process, or one HTTP session. Nothing here waits without a limit.
import type { CallToolResult, Client, Transport } from "@modelcontextprotocol/client";
import { z } from "zod";
import { unlessAborted } from "../../base/abort.ts";
import { BUILD } from "../../base/build.ts";
import type { Clock } from "../../base/clock.ts";
import type { Env } from "../../base/env.ts";
import { lazy } from "../../base/lazy.ts";
import { messageOf, Refusal } from "../../base/refusal.ts";
import { oneLine } from "../../base/text.ts";
import { fetchIn } from "../../config/network.ts";
import type { McpServer } from "../../config/settings.ts";
import { storedAuth } from "./oauth.ts";
import { type Sdk, StdioTransport } from "./stdio.ts";

/** A server, with the variables that its program gets or that say how it is reached. */
export type Launch = McpServer & { env: Env };

const START_SECONDS_MAX = 30;
const CALL_SECONDS_MAX = 300;
/** Limits run on our clock, so the library's own are set out of reach. */
const UNTIMED = { timeout: 2 ** 31 - 1 };
/** How a server that speaks only the older HTTP+SSE transport answers a first POST. */
const SSE_ONLY_STATUSES = [400, 404, 405];

const PAGES_MAX = 100;

/** The library's own listing refuses all of a server's tools if one of them has an odd schema. */
const toolPage = lazy(() =>
  z.object({
    tools: z.array(
      z.object({ name: z.string(), description: z.string().catch(""), inputSchema: z.unknown().optional() }),
    ),
    nextCursor: z.string().nullish(),
  }),
);
export type McpTool = z.infer<ReturnType<typeof toolPage>>["tools"][number];

export interface Offering {
  tools: McpTool[];
  instructions?: string;
}

/** Makes the call from the tools that the server has now. */
export type PickCall = (tools: McpTool[]) => { tool: McpTool; input: Record<string, unknown> } | undefined;

export class Connection {
  /** It died, hung or was closed, and takes no new calls. */
  isSpent = false;
  /** Resolves once the server is ready. */
  offering: Promise<Offering>;
  private isReady = false;
  private readonly ending = new AbortController();
  private session?: { sdk: Sdk; client: Client; transport: Transport };
  private closing?: Promise<void>;

  constructor(
    private readonly definition: Launch,
    private readonly home: string,
    private readonly clock: Clock,
  ) {
    this.offering = this.within(START_SECONDS_MAX, this.ending.signal, () => this.start()).catch((error) => {
      this.isSpent = true;
      this.refuseIfSignedOut(error);
      throw new Refusal("mcp_start_failed", `did not start: ${this.causeOf(error)}. Check its settings.`);
    });
  }

  /** Asks for the tools again, which unlike `list_changed` works with every server. If that fails, it is spent. */
  async relist(): Promise<void> {
    const client = this.session?.client;
    if (!this.isReady || !client) return;
    const listing = this.within(START_SECONDS_MAX, this.ending.signal, () => offeringOf(client));
    const [listed] = await Promise.allSettled([listing]);
    if (listed.status === "fulfilled") this.offering = listing;
    else this.isSpent = true;
  }

  async call(pick: PickCall, signal: AbortSignal): Promise<CallToolResult> {
    const picked = pick((await unlessAborted(this.offering, signal)).tools);
    if (!picked || !this.session) throw new Refusal("mcp_no_tool", "has no such tool. Use another.");
    const { name, inputSchema } = picked.tool;
    // From the schema the library learns which inputs go in HTTP headers too.
    const toolDefinition = { name, inputSchema: { ...Object(inputSchema), type: "object" } };
    const { sdk, client, transport } = this.session;
    try {
      return await this.within(CALL_SECONDS_MAX, AbortSignal.any([signal, this.ending.signal]), (signal) =>
        client.callTool({ name, arguments: picked.input }, { ...UNTIMED, signal, toolDefinition }),
      );
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof sdk.ProtocolError) throw new Refusal("mcp_error", `answered: ${error.message}`);
      this.isSpent = true;
      this.refuseIfSignedOut(error);
      if (error instanceof sdk.SdkHttpError && error.status === 404 && transport.sessionId !== undefined) {
        throw new Refusal("mcp_session_ended", "ended its session before the call. Try again.");
      }
      const next = "The call may have had its effect: check before you repeat it. The next call starts afresh.";
      throw new Refusal("mcp_failed", `failed: ${this.causeOf(error)}. ${next}`);
    }
  }

  close(): Promise<void> {
    this.isSpent = true;
    this.ending.abort(new Error("Coppice is shutting down"));
    this.closing ??= this.session?.transport.close() ?? Promise.resolve();
    return this.closing;
  }

  private async start(): Promise<Offering> {
    const sdk = await import("@modelcontextprotocol/client");
    const client = await this.connect(sdk, this.definition).catch((error) => {
      const isSseOnly = error instanceof sdk.SdkHttpError && SSE_ONLY_STATUSES.includes(error.status);
      if (this.definition.kind !== "http" || !isSseOnly) throw error;
      return this.connect(sdk, { ...this.definition, kind: "sse" });
    });
    client.onclose = () => {
      this.isSpent = true;
    };
    client.onerror = (error) => {
      // The older transport's session lives in its event stream, and answers are lost with it.
      if (!(error instanceof sdk.SseError)) return;
      this.isSpent = true;
      this.ending.abort(new Error("its event stream broke"));
    };
    const offering = await offeringOf(client);
    this.isReady = true;
    return offering;
  }

  private refuseIfSignedOut(error: unknown): void {
    const sdk = this.session?.sdk;
    if (sdk && (error instanceof sdk.UnauthorizedError || error instanceof sdk.OAuthError)) {
      throw new Refusal("mcp_signed_out", "wants the user to sign in.");
    }
  }

  private async connect(sdk: Sdk, definition: Launch): Promise<Client> {
    this.ending.signal.throwIfAborted();
    const transport = transportOf(sdk, definition, this.home);
    // A probe for the newer protocol makes some programs exit, so only HTTP servers get one.
    const mode = definition.kind === "http" ? "auto" : "legacy";
    const client = new sdk.Client({ name: "coppice", version: BUILD.version }, { versionNegotiation: { mode } });
    this.session = { sdk, client, transport };
    await client.connect(transport, { ...UNTIMED, signal: this.ending.signal });
    return client;
  }

  private async within<T>(seconds: number, signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>) {
    const late = new AbortController();
    const cancel = this.clock.after(seconds * 1000, () => late.abort(new Error(`no answer within ${seconds} s`)));
    const either = AbortSignal.any([signal, late.signal]);
    try {
      return await unlessAborted(work(either), either);
    } catch (error) {
      throw either.aborted ? either.reason : error;
    } finally {
      cancel();
    }
  }

  private causeOf(error: unknown): string {
    const transport = this.session?.transport;
    const lastWords = transport instanceof StdioTransport ? transport.lastWords() : "";
    return oneLine(messageOf(error), 400).replace(/\.$/, "") + (lastWords && ` (${lastWords})`);
  }
}

async function offeringOf(client: Client): Promise<Offering> {
  const offering: Offering = { tools: [], instructions: client.getInstructions() };
  if (!client.getServerCapabilities()?.tools) return offering;
  let params = {};
  for (let pages = 0; pages < PAGES_MAX; pages++) {
    const { tools, nextCursor } = await client.request({ method: "tools/list", params }, toolPage(), UNTIMED);
    offering.tools.push(...tools);
    if (!nextCursor) return offering;
    params = { cursor: nextCursor };
  }
  throw new Error(`its list of tools has more than ${PAGES_MAX} pages`);
}

function transportOf(sdk: Sdk, definition: Launch, home: string): Transport {
  if (definition.kind === "stdio") return new StdioTransport(sdk, definition, home);
  const Remote = definition.kind === "http" ? sdk.StreamableHTTPClientTransport : sdk.SSEClientTransport;
  const { url, headers } = definition;
  const fetch = fetchIn(definition.env);
  const authProvider = new Headers(headers).has("authorization") ? undefined : storedAuth(sdk, home, url, fetch);
  return new Remote(new URL(url), { requestInit: { headers }, authProvider, fetch });
}
