import { tokensOf, type Usage } from "./message.ts";

export function formatDuration(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 60) return `${seconds}s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}m ${seconds % 60}s`;
  return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

/** In its largest unit only, as in `5m ago`. */
export function formatAge(ms: number): string {
  return `${formatDuration(Math.max(0, ms)).split(" ")[0]} ago`;
}

/** The bounds are where rounding reaches the next form, so that there is no `1000k`. */
export function formatTokens(tokens: number): string {
  if (tokens < 1000) return String(tokens);
  if (tokens < 9950) return `${(tokens / 1e3).toFixed(1)}k`;
  if (tokens < 999_500) return `${Math.round(tokens / 1e3)}k`;
  return tokens < 999_950_000 ? `${(tokens / 1e6).toFixed(1)}M` : `${(tokens / 1e9).toFixed(1)}B`;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1023.5 * 2 ** 10) return `${Math.round(bytes / 2 ** 10)} KiB`;
  return bytes < 1023.5 * 2 ** 20
    ? `${Math.round(bytes / 2 ** 20)} MiB`
    : `${Number((bytes / 2 ** 30).toFixed(1))} GiB`;
}

/** Where the whole is unknown, `pricedUsd` is the part that is known: `$5.53+`. */
export function formatUsd(usd: number | null, pricedUsd = 0): string {
  if (usd === null) return pricedUsd > 0 ? `${formatUsd(pricedUsd)}+` : "$?";
  return `$${usd.toFixed(usd > 0 && usd < 0.01 ? 4 : 2)}`;
}

/** As `formatUsd`, where there is room for words. */
export function describeCost(usd: number | null, pricedUsd = 0): string {
  if (usd !== null) return formatUsd(usd);
  return pricedUsd > 0 ? `at least ${formatUsd(pricedUsd)}` : "cost unknown";
}

/** The share of prompt tokens that came from the provider's cache; null before the first call. */
export function cacheHitRate(usage: Usage): number | null {
  const prompt = usage.input + usage.cacheRead + usage.cacheWrite;
  return prompt === 0 ? null : usage.cacheRead / prompt;
}

/** For instance `$0.42 · 120k tokens · 87% cached`. */
export function formatUsage(usage: Usage, pricedUsd?: number): string {
  const rate = cacheHitRate(usage);
  const cost = describeCost(usage.usd, pricedUsd);
  const cached = rate === null ? [] : [`${Math.round(rate * 100)}% cached`];
  return [cost, `${formatTokens(tokensOf(usage))} tokens`, ...cached].join(" · ");
}
