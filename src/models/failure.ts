import type { AssistantMessage } from "@earendil-works/pi-ai";
import { oneLine } from "../base/text.ts";
import type { Model } from "./model.ts";
import type { Failure } from "./request.ts";

/** A longer wait is a spent quota by another name. */
const RETRY_AFTER_MS_MAX = 10 * 60_000;
const CAUSE_CHARS_MAX = 600;
/** Some of pi-ai's patterns take quadratic time. */
const MATCHED_CHARS_MAX = 10_000;
/** Shorter values are placeholders, and would match inside ordinary words. */
const SECRET_CHARS_MIN = 6;
/** How each client reports a stream that was cut inside an event. */
const CUT_EVENT = /malformed server-sent event|could not parse .* event|incomplete json|json parse error/i;
/** Some rate limits mention billing, which pi-ai takes for a spent quota. */
const RETRY_HINT = /(retry|try again) in \d/i;
const ERROR_BODY = /^([^{]*)\{.*?"message":\s*("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})+")/su;
const QUOTA_SPENT = /exceeded your current quota|insufficient[ _](quota|balance|credits)/i;

export function redact(text: string, model: Model): string {
  const { key = "", headers = {} } = model.secrets();
  return [key, ...Object.values(headers).flatMap((value) => [value, value.replace(/^\w+ /, "")])]
    .filter((secret) => secret.length >= SECRET_CHARS_MIN)
    .reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
}

function quoted(text: string, model: Model): string {
  return oneLine(redact(text, model), CAUSE_CHARS_MAX);
}

/** Puts the sentence for people in place of a JSON body. A gateway keeps the real cause in `metadata`, so that stays. */
function withoutJsonBody(words: string): string {
  const [, before, sentence] = ERROR_BODY.exec(words.slice(0, MATCHED_CHARS_MAX)) ?? [];
  return sentence && !words.includes('"metadata"') ? before + JSON.parse(sentence) : words;
}

/** A success that is no stream, such as a sign-in page or a site that the URL names by mistake. */
export function nonStreamFailureOf(
  { content }: AssistantMessage,
  response: Response | undefined,
  firstBytes: Uint8Array | undefined,
  model: Model,
): Failure | undefined {
  if (!response?.ok || content.length > 0 || !/html|json/i.test(response.headers.get("content-type") ?? "")) return;
  const text = quoted(new TextDecoder().decode(firstBytes), model) || "(no body)";
  const cause = `${hostOf(model)} answered with a page, not a model's stream. Check the provider's baseUrl and api. It sent: ${text}`;
  return { kind: "fatal", cause };
}

export function hostOf(model: Model): string | undefined {
  return URL.parse(model.spec.baseUrl)?.host;
}

/** Judges by the HTTP status where there is one, and by the vendor's words otherwise. */
export async function failureOf(
  whole: AssistantMessage,
  response: Response | undefined,
  model: Model,
  now: number,
): Promise<Failure> {
  const [{ isContextOverflow }, { isRetryableAssistantError }] = await Promise.all([
    import("@earendil-works/pi-ai/utils/overflow"),
    import("@earendil-works/pi-ai/utils/retry"),
  ]);
  const words = whole.errorMessage ?? "The provider gave no reason";
  const cause = quoted(withoutJsonBody(words), model);
  const message = { ...whole, errorMessage: words.slice(0, MATCHED_CHARS_MAX) };
  const retryable = isRetryableAssistantError(message);
  if (!response)
    return { kind: retryable ? "transient" : "fatal", cause: `${cause} (no answer from ${hostOf(model)})` };
  const { status } = response;
  if (status === 401 || status === 403) {
    return { kind: "fatal", cause: `${cause} (check the key, or run \`coppice login ${model.provider}\`)` };
  }
  if (status !== 429 && isContextOverflow(message)) return { kind: "overflow", cause };
  if (response.ok) return { kind: retryable || CUT_EVENT.test(cause) ? "transient" : "fatal", cause };
  if (status < 500 && ![408, 409, 429].includes(status)) return { kind: "fatal", cause };

  const retryAfterMs = retryAfterMsOf(response.headers, now);
  if (retryAfterMs !== undefined && retryAfterMs > RETRY_AFTER_MS_MAX) {
    return { kind: "fatal", cause: `${cause} (try again in ${Math.ceil(retryAfterMs / 60_000)} minutes)` };
  }
  if (status !== 429) return { kind: "transient", cause, retryAfterMs };
  const spent = QUOTA_SPENT.test(message.errorMessage) || (!retryable && retryAfterMs === undefined);
  return spent && !RETRY_HINT.test(message.errorMessage)
    ? { kind: "fatal", cause }
    : { kind: "throttled", cause, retryAfterMs };
}

function retryAfterMsOf(headers: Headers, now: number): number | undefined {
  const after = headers.get("retry-after") || "none";
  const readings = [Number(headers.get("retry-after-ms") || "none"), Number(after) * 1000, Date.parse(after) - now];
  const delayMs = readings.find(Number.isFinite);
  return delayMs === undefined ? undefined : Math.max(0, delayMs);
}
