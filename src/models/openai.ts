// Stands in for the `openai` package, with only the two streaming calls that pi-ai makes. Loading that package and
// decoding events in it cost more than all the rest of a request. apis.ts and the bundler put this in its place,
// and test/models/openai.test.ts holds it to the real one.

import { createParser, type EventSourceMessage } from "eventsource-parser";
import { ChatMender } from "./chat-deviations.ts";
import { joinText } from "./chat-text.ts";

interface Options {
  baseURL: string;
  defaultHeaders: Record<string, string>;
  /** Adds the key. */
  fetch(url: string, init: RequestInit): Promise<Response>;
}

const OPENING_BRACE = 0x7b;

export default class OpenAI {
  readonly chat = { completions: this.endpoint("chat/completions") };
  readonly responses = this.endpoint("responses");

  constructor(private readonly options: Options) {}

  private endpoint(path: string) {
    return {
      create: (body: unknown, { signal }: RequestInit) => ({ withResponse: () => this.post(path, body, signal) }),
    };
  }

  private async post(path: string, body: unknown, signal: RequestInit["signal"]) {
    const { baseURL, defaultHeaders, fetch } = this.options;
    const headers = { ...defaultHeaders, accept: "application/json", "content-type": "application/json" };
    const init = { method: "POST", headers, body: JSON.stringify(body), signal };
    const response = await fetch(`${baseURL}/${path}`, init).catch((cause) => {
      throw new Error("Connection error", { cause });
    });
    if (!response.ok || !response.body) throw new Error(`${response.status} ${(await response.text()) || "(no body)"}`);
    const mender = path === "responses" ? undefined : new ChatMender();
    const isJson = response.headers.get("content-type")?.includes("application/json") === true;
    return { response, data: eventsOf(response.body, signal, mender, isJson) };
  }
}

function parseEvent({ event, data }: EventSourceMessage): unknown {
  let parsed: { error?: unknown; object?: unknown } | null;
  try {
    parsed = JSON.parse(data);
  } catch {
    // The SDK's words, with no cause: vendor-errors.ts knows a cut stream by them.
    throw new SyntaxError("Error reading response: malformed server-sent event JSON.");
  }
  if (event === "error" || parsed?.error || parsed?.object === "error") throw new Error(data);
  return parsed;
}

/** Gives the messages that each piece of a body completes. No piece means the end, which completes the last. */
function messageDecoder(isWholeBody: boolean): (piece?: Uint8Array) => EventSourceMessage[] {
  const messages: EventSourceMessage[] = [];
  const parser = createParser({ onEvent: (message) => messages.push(message) });
  const utf8 = new TextDecoder();
  // For a server that ignores `stream`: its whole body is one event.
  if (isWholeBody) parser.feed("data: ");
  return (piece) => {
    const text = utf8.decode(piece, { stream: piece !== undefined });
    parser.feed(isWholeBody ? text.replace(/[\r\n]/g, "") : text);
    if (!piece) parser.feed(isWholeBody ? "\n\ndata: [DONE]\n\n" : "\n\n");
    return messages.splice(0);
  };
}

/** An abort ends the events quietly. pi-ai then looks at the signal. */
async function* eventsOf(
  body: ReadableStream<Uint8Array>,
  signal: RequestInit["signal"],
  mender: ChatMender | undefined,
  isJson: boolean,
): AsyncGenerator<unknown> {
  let decode: ReturnType<typeof messageDecoder> | undefined;
  const reader = body.getReader();
  /** The events of one piece of the body. */
  const events: unknown[] = [];
  let ended = false;
  try {
    while (!ended) {
      const { value } = await reader.read();
      ended = !value;
      // Some servers give a stream the type of JSON, so the first byte decides.
      decode ??= messageDecoder(mender !== undefined && isJson && value?.[0] === OPENING_BRACE);
      for (const message of decode(value)) {
        if (message.data.startsWith("[DONE]")) return yield* [...events.splice(0), ...(mender?.ending() ?? [])];
        if (!message.data) continue;
        const event = parseEvent(message);
        if (joinText(events.at(-1), event)) continue;
        mender?.mend(event);
        events.push(event);
      }
      yield* events.splice(0);
    }
  } catch (error) {
    if (signal?.aborted) return;
    yield* events;
    throw error;
  } finally {
    // A stream that broke has already said why.
    if (!ended) reader.cancel().catch(() => undefined);
  }
}
