// Getting the most from a provider's prompt cache.

import type { CacheRetention } from "@earendil-works/pi-ai";
import { type Clock, sleep } from "../base/clock.ts";
import type { Spec } from "./catalogue.ts";
import { BEDROCK_API } from "./clouds/bedrock.ts";
import type { ModelRequest } from "./request.ts";

/** Anthropic seeks an earlier entry at only 20 blocks, counting back from each marker. */
const LOOKBACK_BLOCKS = 20;
const MARKERS_MAX = 4;
/** Under the five minutes of the shortest cache. */
const WARM_MS = 4 * 60_000;
/** A provider that is slower than this to begin is not worth waiting for. */
const FIRST_WRITE_MS_MAX = 5000;
/** Bedrock refuses the hour for a Claude before 4.5. */
const BEDROCK_SHORT_ONLY = /claude-(3|(sonnet|opus)-4-(1-)?20)/;

/**
 * An hour's cache costs 2 times the input price to write, in place of 1.25, and only for what is new. One miss costs
 * 1.25 times the whole history, and refreshing it would cost a read of all of it every five minutes.
 */
export function retentionOf({ api, id }: Spec, mayWait: boolean): CacheRetention {
  const takesAnHour = api === "anthropic-messages" || (api === BEDROCK_API && !BEDROCK_SHORT_ONLY.test(id));
  return mayWait && takesAnHour && /claude/i.test(id) ? "long" : "short";
}

/** What pi-ai sends in Anthropic's and Bedrock's formats, as far as the cache goes. */
interface Block {
  cache_control?: unknown;
  cachePoint?: unknown;
}
interface Payload {
  system?: Block[];
  tools?: Block[];
  messages: { role: string; content: string | Block[] }[];
}

const isMarked = (block: Block) => Boolean(block.cache_control ?? block.cachePoint);
const blocksOf = ({ content }: Payload["messages"][number]) =>
  typeof content === "string" ? [{ type: "text", text: content } as Block] : content;

/** pi-ai marks only the end. After many results or mails at once, this marks where the last request ended too. */
export function markLastRequest({ api }: Spec, payload: unknown): void {
  if (api !== "anthropic-messages" && api !== BEDROCK_API) return;
  const { system = [], tools = [], messages } = payload as Payload;
  const replyAt = messages.findLastIndex(({ role }) => role === "assistant");
  const before = messages.findLast(({ role }, index) => index < replyAt && role === "user");
  const since = messages.slice(replyAt).flatMap(blocksOf);
  const marker = since.findLast(isMarked);
  if (!before || !marker || since.length < LOOKBACK_BLOCKS / 2) return;
  if ([...system, ...tools, ...since].filter(isMarked).length >= MARKERS_MAX) return;
  const blocks = blocksOf(before);
  before.content = marker.cachePoint
    ? [...blocks, marker]
    : blocks.with(-1, { ...blocks.at(-1), cache_control: marker.cache_control });
}

/**
 * A cache entry can be read only once the reply that writes it has begun, so siblings that start together would each
 * pay to write the same prefix. The first goes ahead, and the others follow when its reply begins.
 */
export class FirstWrites {
  /** By model and cache key, the least recently used first. */
  private readonly prefixes = new Map<string, { written: Promise<void>; usedAt: number }>();

  constructor(private readonly clock: Clock) {}

  /** Resolves when the request should go. Call what it gives when the reply begins, or will not. */
  async waitForTurn({ model, cacheKey, signal }: ModelRequest): Promise<(() => void) | undefined> {
    if (model.spec.cost.cacheWrite <= model.spec.cost.input) return undefined;
    const now = this.clock.now();
    for (const [name, { usedAt }] of this.prefixes) {
      if (now - usedAt < WARM_MS) break;
      this.prefixes.delete(name);
    }
    const name = `${model.name} ${cacheKey}`;
    const earlier = this.prefixes.get(name);
    const { promise, resolve } = Promise.withResolvers<void>();
    this.prefixes.delete(name);
    this.prefixes.set(name, { written: earlier?.written ?? promise, usedAt: now });
    if (!earlier) return resolve;
    if (Bun.peek.status(earlier.written) === "fulfilled") return undefined;
    const written = new AbortController();
    void earlier.written.then(() => written.abort());
    await sleep(this.clock, FIRST_WRITE_MS_MAX, AbortSignal.any([signal, written.signal]));
    return undefined;
  }
}
