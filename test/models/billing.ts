// A provider that caches, expires and bills as Anthropic documents, and a waiting parent to try on it.
import { parts, until } from "../support/scene.ts";
import { spawn, World } from "../support/world.ts";

const LOOKBACK_BLOCKS = 20;
const MARKERS_MAX = 4;
const [SHORT_MS, LONG_MS] = [5 * 60_000, 60 * 60_000];

/** Every block of a request, with a name for all up to it, the tokens up to it, and its marker. */
function positionsOf({ model, tools = [], system = [], messages }) {
  const listed = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content);
  let [prefix, tokens] = [model, 0];
  return [...tools, ...system, ...messages.flatMap(listed)].map(({ cache_control: marker, ...block }) => {
    const json = JSON.stringify(block);
    prefix = String(Bun.hash(prefix + json));
    tokens += Math.ceil(json.length / 4);
    return { prefix, tokens, marker };
  });
}

/**
 * Gives the script's replies their usage. Anthropic does not say whether an hour's entry outlives the five-minute one
 * that it extends, so `hour` chooses: `whole` that it does, `layered` that it does not, and `never` grants no hour.
 */
export function billed(script, clock, hour = "whole") {
  const entries = new Map();
  const bills = [];
  const answer = async (request) => {
    const positions = positionsOf(request.body);
    const marked = positions.filter(({ marker }) => marker);
    if (marked.length > MARKERS_MAX) return { status: 400, text: "A maximum of 4 blocks with cache_control" };
    const isSought = (at) => positions.slice(at, at + LOOKBACK_BLOCKS).some(({ marker }) => marker);
    const hit = positions.findLast(({ prefix }, at) => isSought(at) && entries.get(prefix)?.expiresAt > clock.now());
    const isLong = ({ marker }) => marker.ttl === "1h" && hour !== "never";
    const cacheRead = hit?.tokens ?? 0;
    const cacheWrite = marked.at(-1).tokens - cacheRead;
    const cacheWrite1h = Math.max(0, (marked.findLast(isLong)?.tokens ?? 0) - cacheRead);
    const usage = { input: positions.at(-1).tokens - cacheRead - cacheWrite, cacheRead, cacheWrite, cacheWrite1h };
    bills.push(usage);
    const reply = await script(request);
    // Only now, as the reply begins, can another request read what this one wrote.
    const restsOnShort = hour === "layered" && entries.get(hit?.prefix)?.ttlMs === SHORT_MS && cacheRead > cacheWrite;
    for (const position of marked) {
      const ttlMs = isLong(position) && !restsOnShort ? LONG_MS : SHORT_MS;
      entries.set(position.prefix, { ttlMs, expiresAt: clock.now() + ttlMs });
    }
    return { ...reply, usage };
  };
  return { answer, bills };
}

/** What a parent of `tokens` spends in all, when its children's outcomes come `gapMs` apart. */
export async function waitingParent({ model, hour, tokens = 150_000, outcomes = 8, gapMs = 10 * 60_000 }) {
  const names = Array.from({ length: outcomes }, (_, index) => `kid${index}`);
  const held = names.map(() => Promise.withResolvers());
  const script = parts({
    Begin: [{ calls: names.map((name) => spawn(name, { model: "slow/m" })) }, { text: "Waiting." }],
    ...Object.fromEntries(names.map((name, index) => [name, () => held[index].promise])),
  });
  await using world = new World({
    script: (request) => (request.format === "anthropic" ? provider.answer(request) : script(request)),
  });
  const provider = billed(script, world.clock, hour);
  const { baseUrl, apiKey } = world.provider;
  world.configure({
    model,
    providers: { anthropic: { baseUrl, apiKey }, slow: { ...world.provider, silenceSeconds: 86_400 } },
  });
  await world.boot();
  await world.start({ prompt: `Begin. ${"word".repeat(tokens)}` });
  const isQuietAfter = (requests) => provider.bills.length === requests && /waiting|idle/.test(world.states().root);
  await until(() => isQuietAfter(2));
  for (const [index, { resolve }] of held.entries()) {
    world.clock.advance(gapMs);
    resolve({ text: "Done." });
    await until(() => isQuietAfter(3 + index));
  }
  return { usd: world.agent("root").usage.usd, bills: provider.bills };
}
