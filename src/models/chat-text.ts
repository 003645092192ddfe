// A busy daemon reads many chunks of a reply at once. Each costs several turns through pi-ai, so those that only add
// text go through it as one.

interface Chunk {
  usage?: unknown;
  choices?: { delta?: Record<string, unknown>; finish_reason?: unknown; usage?: unknown }[];
}

/** Adds the text of `next` to `last` if both are chat chunks that hold nothing else. Returns whether it did. */
export function joinText(last: unknown, next: unknown): boolean {
  const earlier = textDeltaOf(last as Chunk | undefined);
  const later = earlier && textDeltaOf(next as Chunk | null);
  if (!later) return false;
  earlier.content += later.content;
  return true;
}

function textDeltaOf(chunk: Chunk | null | undefined): { content: string } | undefined {
  const choice = chunk?.choices?.[0];
  const delta = choice?.delta;
  if (typeof delta?.content !== "string" || choice?.finish_reason || choice?.usage || chunk?.usage) return undefined;
  for (const field in delta) if (field !== "content" && field !== "role" && delta[field] !== null) return undefined;
  return delta as { content: string };
}
