// A scripted model on loopback. It speaks three wire formats, and is as strict about a history as providers are.

import { sleep, systemClock } from "../base/clock.ts";
import { messageOf } from "../base/refusal.ts";
import { anthropic } from "./anthropic.ts";
import { chat } from "./chat.ts";
import { responses } from "./responses.ts";
import type { Script, ScriptedReply, ScriptedRequest } from "./script.ts";
import { flawOf, sign } from "./strict.ts";
import type { Speech, Wire } from "./wire.ts";

export type { Format, Script, ScriptedAnswer, ScriptedCall, ScriptedReply, ScriptedRequest } from "./script.ts";

export interface ScriptedOptions {
  /** Larger requests are refused as an overflow. A token is four bytes of the body. */
  contextTokens?: number;
  /** False keeps no requests. */
  record?: boolean;
}

export interface ScriptedModel extends Disposable {
  /** Without `/v1`. */
  url: string;
  /** The requests that reached the script. */
  requests: ScriptedRequest[];
  /** Why each of the others was answered with 400. */
  rejections: string[];
  stop(): void;
}

const WIRES: Record<string, Wire> = { completions: chat, responses, messages: anthropic };
const KEEP_ALIVE_MS = 1000;

export function serveScripted(script: Script, options: ScriptedOptions = {}): ScriptedModel {
  const requests: ScriptedRequest[] = [];
  const rejections: string[] = [];

  async function answer(wire: Wire, http: Request): Promise<Response> {
    const text = await http.text();
    let request: ScriptedRequest;
    try {
      request = accept(wire, http, text, options);
    } catch (error) {
      rejections.push(messageOf(error));
      return Response.json(wire.error(400, messageOf(error)), { status: 400 });
    }
    if (options.record !== false) requests.push(request);
    const reply = await script(request);
    if (reply instanceof Response) return reply;
    if ("status" in reply) {
      const { status, headers } = reply;
      return Response.json(wire.error(status, reply.text ?? "Scripted failure"), { status, headers });
    }
    return stream(wire.events(speechOf(reply, request)), reply, http.signal);
  }

  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    async fetch(http) {
      const endpoint = new URL(http.url).pathname.split("/").at(-1) ?? "";
      const wire = WIRES[endpoint];
      if (wire && http.method === "POST") return answer(wire, http);
      if (endpoint === "count_tokens") return Response.json({ input_tokens: tokensIn((await http.bytes()).length) });
      if (endpoint === "models") return Response.json({ object: "list", data: [], models: [] });
      return new Response(null, { status: http.method === "HEAD" ? 200 : 404 });
    },
    // A 400 is not retried, so a broken script shows at once.
    error: (error) => Response.json(chat.error(400, `The script threw: ${error.message}`), { status: 400 }),
  });
  const stop = () => void server.stop(true);
  return { url: server.url.origin, requests, rejections, stop, [Symbol.dispose]: stop };
}

function tokensIn(bytes: number): number {
  return Math.ceil(bytes / 4);
}

/** Throws what a provider would say against the request. */
function accept(wire: Wire, http: Request, text: string, { contextTokens }: ScriptedOptions): ScriptedRequest {
  const body: Record<string, unknown> = JSON.parse(text);
  const model = String(body.model);
  const bytes = Buffer.byteLength(text);
  const { system, tools, turns } = wire.read(body as never);
  const flaw = flawOf(model, turns);
  if (flaw) throw new Error(flaw);
  if (contextTokens && tokensIn(bytes) > contextTokens) throw new Error(wire.overflow(tokensIn(bytes), contextTokens));
  return {
    format: wire.format,
    model,
    system,
    tools,
    prompts: turns.flatMap((turn) => (turn.kind === "prompt" ? turn.texts : [])),
    results: turns.flatMap((turn) => (turn.kind === "result" ? [turn.text] : [])),
    replies: turns.filter((turn) => turn.kind === "reply").length,
    last: turns.at(-1)?.kind === "result" ? "result" : "prompt",
    bytes,
    body,
    headers: http.headers.toJSON(),
    signal: http.signal,
  };
}

function speechOf(reply: ScriptedReply, { model, bytes }: ScriptedRequest): Speech {
  const { text = "", reasoning = "", chunks = 1 } = reply;
  const id = crypto.randomUUID().replaceAll("-", "").slice(0, 12);
  const calls = (reply.calls ?? []).map(({ name, namespace, input }, index) => ({
    id: `call_${id}_${index}`,
    name,
    namespace,
    json: typeof input === "string" ? input : JSON.stringify(input),
  }));
  const output = tokensIn(Buffer.byteLength(text + reasoning + calls.map((call) => call.json).join("")));
  return {
    id,
    model,
    thought: reasoning ? { text: reasoning, signature: sign(model, reasoning) } : undefined,
    deltas: divide(text, chunks),
    calls,
    usage: { input: tokensIn(bytes), output, cacheRead: 0, cacheWrite: 0, ...reply.usage },
    truncated: reply.truncated === true,
  };
}

function divide(text: string, chunks: number): string[] {
  const characters = [...text];
  const count = Math.min(chunks, characters.length);
  const edge = (index: number) => Math.floor((index * characters.length) / count);
  return Array.from({ length: count }, (_, index) => characters.slice(edge(index), edge(index + 1)).join(""));
}

function stream(events: string[], { cut, stall, chunkDelayMs }: ScriptedReply, signal: AbortSignal): Response {
  const sent = cut || stall ? events.slice(0, Math.floor(events.length / 2)) : events;
  async function* paced() {
    for (const event of sent) {
      if (signal.aborted) return;
      yield event;
      if (chunkDelayMs) await sleep(systemClock, chunkDelayMs, signal);
    }
    while (stall && !signal.aborted) {
      yield ": keep-alive\n\n";
      await sleep(systemClock, chunkDelayMs || KEEP_ALIVE_MS, signal);
    }
  }
  const body = chunkDelayMs || stall ? paced() : sent.join("");
  return new Response(body, { headers: { "content-type": "text/event-stream" } });
}
