// Stands in for the `openai` package, with only the two streaming calls that pi-ai makes. Loading that package and
// decoding events in it cost more than all the rest of a request. apis.ts and the bundler put this in its place,
// and test/models/openai.test.ts holds it to the real one.

import { SseDecoder } from "@earendil-works/pi-ai/utils/sse";
import { ChatMender } from "./chat-deviations.ts";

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

function parseEvent(data: string): { error?: unknown; object?: unknown } | null {
  try {
    return JSON.parse(data);
  } catch {
    // The SDK's words, with no cause: vendor-errors.ts knows a cut stream by them.
    throw new SyntaxError("Error reading response: malformed server-sent event JSON.");
  }
}

/** For a server that ignores `stream`: its whole body is one event. */
function wholeBodyDecoder(): Pick<SseDecoder, "push" | "end"> {
  const pieces: Uint8Array[] = [];
  return {
    push(bytes) {
      pieces.push(bytes);
      return [];
    },
    end: () =>
      new SseDecoder().push(
        Buffer.from(
          `data: ${Buffer.concat(pieces)
            .toString()
            .replace(/[\r\n]/g, "")}\n\ndata: [DONE]\n\n`,
        ),
      ),
  };
}

/** An abort ends the events quietly. pi-ai then looks at the signal. */
async function* eventsOf(
  body: ReadableStream<Uint8Array>,
  signal: RequestInit["signal"],
  mender: ChatMender | undefined,
  isJson: boolean,
): AsyncGenerator<unknown> {
  let decoder: Pick<SseDecoder, "push" | "end"> | undefined;
  const reader = body.getReader();
  let ended = false;
  try {
    while (!ended) {
      const { value } = await reader.read();
      ended = !value;
      // Some servers give a stream the type of JSON, so the first byte decides.
      decoder ??= mender && isJson && value?.[0] === OPENING_BRACE ? wholeBodyDecoder() : new SseDecoder();
      for (const { event, data } of value ? decoder.push(value) : decoder.end()) {
        if (data.startsWith("[DONE]")) return yield* mender?.ending() ?? [];
        if (!data) continue;
        const parsed = parseEvent(data);
        if (event === "error" || parsed?.error || parsed?.object === "error") throw new Error(data);
        mender?.mend(parsed);
        yield parsed;
      }
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  } finally {
    // A stream that broke has already said why.
    if (!ended) reader.cancel().catch(() => undefined);
  }
}
