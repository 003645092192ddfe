// What vendors' errors mean, where their status does not say. Each pattern is named after those who send it.

/** Anthropic's 529, and a limit that comes inside a stream, where the status is already 200. */
const BUSY = /rate.?limit|too many requests|overloaded|resource.?exhausted|throttl|"code":\s*"?429\b/i;
/** OpenRouter sets money aside for each request in flight, and answers 402 when that is what is lacking. */
const FUNDS_IN_FLIGHT = /given your current in-flight requests/i;
/** Gemini and OpenRouter. Gemini states a short wait with these too, which does not help. */
const DAILY_QUOTA = /"quotaId\\*":\s*\\*"[^"]{0,80}PerDay|free-models-per-day/;
/** Gemini and Vertex. */
const MINUTE_QUOTA = /per.?minute/i;
const NO_QUOTA = /\blimit: 0\b(?!\.\d)/;
const QUOTA_SPENT = /exceeded your current quota|insufficient[ _](quota|balance|credits)/i;
const PLAN_SPENT = /subscription_sharing_\w*limit/;
/** Gemini's and Bedrock's reasons for a garbled call, vLLM's and DeepSeek's for giving up, and each client's cut event. */
const WORTH_A_RETRY =
  /malformed_(function_call|tool_use|model_output)|unexpected_tool_call|finish_reason: (abort|insufficient_system_resource)|malformed server-sent event|could not parse .* event|incomplete json|json parse error/i;
/** Anthropic, Gemini, OpenCode and Bedrock. Proxies say it with a 413. */
const TOO_MANY_BYTES = /request_too_large|payload size exceeds|body exceeds \d+ bytes|too many total text bytes/i;
const IMAGE_REFUSED =
  /image (dimensions? )?exceeds?|too many images|too much media|at most \d+ image|(could not|unable to) process (input )?image|invalid.image|unsupported image|image.{0,40}(too large|not supported)|not support image/i;
const BUDGET_THINKING_REFUSED = /thinking\.type\.enabled\\*" is not supported/;
/** OpenAI and Groq, of a request that alone is larger than a minute's allowance. */
const OVER_ALLOWANCE = /request too large.{0,300}?limit (\d+), requested (\d+)/is;
/** OpenRouter's balance, then the output limits of OpenAI, Anthropic, DeepSeek, Groq and Bedrock. */
const OUTPUT_LIMITS = [
  /can only afford (\d+)/,
  /supports at most (\d+) completion tokens/,
  /max_tokens: \d+ (?:>|\\u003e) (\d+)/,
  /range of max_tokens (?:is|should be) \[1, (\d+)\]/i,
  /max_(?:completion_)?tokens`? must be less than or equal to `?(\d+)/,
  /tokens you requested exceeds the model limit of (\d+)/,
];
/** Vertex names the first number that is too high. */
const OUTPUT_BOUND = /maxOutputTokens value of \d+ but the supported range is from 1 \(inclusive\) to (\d+)/;
/** Anthropic, with the tokens of the input and of the window. */
const OUTPUT_ROOM = /`max_tokens` exceed context limit: (\d+) \+ \d+ (?:>|\\u003e) (\d+)/;
const STATED_WAIT =
  /(?:(?:retry|try again) (?:in|after)|retryDelay\\*":) *\\*"?((?:[\d.]{1,20} ?(?:ms|milliseconds?|seconds?|minutes?|hours?|[hms])(?![a-z]) ?){1,3})/i;
const UNIT_MS: Record<string, number> = { ms: 1, mil: 1, s: 1000, sec: 1000, m: 6e4, min: 6e4, h: 36e5, hou: 36e5 };

export const says = {
  busy: (words: string) => BUSY.test(words),
  fundsInFlight: (words: string) => FUNDS_IN_FLIGHT.test(words),
  noQuota: (words: string) => NO_QUOTA.test(words),
  dailyQuota: (words: string) => DAILY_QUOTA.test(words),
  minuteQuota: (words: string) => MINUTE_QUOTA.test(words),
  planSpent: (words: string) => PLAN_SPENT.test(words),
  whenToRetry: (words: string) => STATED_WAIT.test(words),
  quotaSpent: (words: string) => QUOTA_SPENT.test(words),
  worthARetry: (words: string) => WORTH_A_RETRY.test(words),
  tooManyBytes: (words: string) => TOO_MANY_BYTES.test(words),
  noRoomForOutput: (words: string) => OUTPUT_ROOM.test(words),
  imageRefused: (words: string) => IMAGE_REFUSED.test(words),
  budgetThinkingRefused: (words: string) => BUDGET_THINKING_REFUSED.test(words),
};

export function allowanceIn(words: string): { limit: number; requested: number } | undefined {
  const [, limit, requested] = OVER_ALLOWANCE.exec(words) ?? [];
  return limit ? { limit: Number(limit), requested: Number(requested) } : undefined;
}

export function outputLimitIn(words: string): number | undefined {
  const [, bound] = OUTPUT_BOUND.exec(words) ?? [];
  if (bound) return Number(bound) - 1;
  const [, input, window] = OUTPUT_ROOM.exec(words) ?? [];
  if (window) return Number(window) - Number(input);
  const found = OUTPUT_LIMITS.map((pattern) => pattern.exec(words)?.[1]).find(Boolean);
  return found ? Number(found) : undefined;
}

/** From a header, or else from words such as "try again in 1m2.5s". */
export function statedWaitMs(headers: Headers, words: string, now: number): number | undefined {
  const after = headers.get("retry-after") || "none";
  const readings = [Number(headers.get("retry-after-ms") || "none"), Number(after) * 1000, Date.parse(after) - now];
  const waitMs = [...readings, durationMs(STATED_WAIT.exec(words)?.[1])].find(Number.isFinite);
  return waitMs === undefined ? undefined : Math.max(0, Math.ceil(waitMs));
}

function durationMs(text: string | undefined): number {
  if (!text) return Number.NaN;
  const pieces = text.toLowerCase().matchAll(/([\d.]+) ?([a-z]{1,3})/g);
  return pieces.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (UNIT_MS[unit] ?? Number.NaN), 0);
}
