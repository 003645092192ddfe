import { tokensOf, type Usage } from "./message.ts";

export function formatDuration(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}m ${seconds % 60}s`;
  return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

export function formatTokens(tokens: number): string {
  if (tokens < 1000) return String(tokens);
  return tokens < 1e6 ? `${(tokens / 1000).toFixed(tokens < 1e4 ? 1 : 0)}k` : `${(tokens / 1e6).toFixed(1)}M`;
}

export function formatUsd(usd: number | null): string {
  if (usd === null) return "$?";
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

/** The share of prompt tokens that came from the provider's cache; null before the first call. */
export function cacheHitRate(usage: Usage): number | null {
  const prompt = usage.input + usage.cacheRead + usage.cacheWrite;
  return prompt === 0 ? null : usage.cacheRead / prompt;
}

/** For instance `$0.42 · 120k tokens · 87% cached`. */
export function formatUsage(usage: Usage): string {
  const rate = cacheHitRate(usage);
  const cost = usage.usd === null ? "cost unknown" : formatUsd(usage.usd);
  const cached = rate === null ? [] : [`${Math.round(rate * 100)}% cached`];
  return [cost, `${formatTokens(tokensOf(usage))} tokens`, ...cached].join(" · ");
}
