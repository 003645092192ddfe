// Two providers take a wire format that pi-ai speaks, but not quite as it sends it.

import { CHATGPT } from "./chatgpt/session.ts";
import type { Model } from "./model.ts";

const NAMESPACE = "coppice";

interface ResponsesPayload {
  tools?: unknown[];
  input: { type?: string; namespace?: string }[];
}

function isClaudeOnVertex({ provider, spec }: Model): boolean {
  return provider === "google-vertex" && spec.api === "anthropic-messages";
}

/** Changes `payload` in place. */
export function adaptPayload(model: Model, payload: unknown): void {
  if (isClaudeOnVertex(model)) {
    Object.assign(payload as object, { model: undefined, anthropic_version: "vertex-2023-10-16" });
  } else if (model.provider === CHATGPT) {
    // A ChatGPT plan takes functions only inside a namespace.
    const body = payload as ResponsesPayload;
    body.tools &&= [{ type: "namespace", name: NAMESPACE, description: "Your tools.", tools: body.tools }];
    for (const item of body.input) if (item.type === "function_call") item.namespace = NAMESPACE;
  }
}

export function adaptUrl(model: Model, url: string): string {
  const { baseUrl, id } = model.spec;
  return isClaudeOnVertex(model) ? `${baseUrl}/publishers/anthropic/models/${id}:streamRawPredict` : url;
}
