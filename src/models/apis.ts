import type { ProviderStreams } from "@earendil-works/pi-ai";

type Streams = Pick<ProviderStreams, "streamSimple">;

const APIS: Record<string, () => Promise<unknown>> = {
  "openai-completions": () => import("@earendil-works/pi-ai/api/openai-completions"),
  "openai-responses": () => import("@earendil-works/pi-ai/api/openai-responses"),
  "anthropic-messages": () => import("@earendil-works/pi-ai/api/anthropic-messages"),
  "google-generative-ai": () => import("@earendil-works/pi-ai/api/google-generative-ai"),
  "google-vertex": () => import("@earendil-works/pi-ai/api/google-vertex"),
  "bedrock-converse-stream": () => import("@earendil-works/pi-ai/api/bedrock-converse-stream"),
  "mistral-conversations": () => import("@earendil-works/pi-ai/api/mistral-conversations"),
};

const loaded = new Map<string, Promise<Streams>>();

/** pi-ai's code for one wire format. */
export function loadApi(api: string): Promise<Streams> {
  return loaded.getOrInsertComputed(api, async () => {
    if (loaded.size === 0) replaceOpenAI();
    const load = APIS[api];
    if (!load) throw new Error(`The wire format ${api} is not supported.`);
    return (await load()) as Streams;
  });
}

/** For a run from source. The bundle has it done already. */
function replaceOpenAI(): void {
  Bun.plugin({
    name: "openai",
    setup: (build) =>
      void build.module("openai", async () => ({ loader: "object", exports: await import("./openai.ts") })),
  });
}
