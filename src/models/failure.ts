import type { AssistantMessage } from "@earendil-works/pi-ai";
import { messageOf, Refusal } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";
import { isSecretName } from "../config/secrets.ts";
import { CHATGPT } from "./chatgpt/session.ts";
import type { Model } from "./model.ts";
import type { Failure, Shape } from "./request.ts";
import { allowanceIn, outputLimitIn, says, statedWaitMs } from "./vendor-errors.ts";

/** A longer wait is a spent quota by another name. */
const RETRY_AFTER_MS_MAX = 10 * 60_000;
const CAUSE_CHARS_MAX = 600;
/** Some of pi-ai's patterns take quadratic time. */
const MATCHED_CHARS_MAX = 10_000;
/** Shorter values are placeholders, and would match inside ordinary words. */
const SECRET_CHARS_MIN = 6;
/** Less is too little for a tool call of any size. */
const OUTPUT_TOKENS_MIN = 1024;
const ERROR_BODY = /^([^{]*)\{.*?"message":\s*("(?:[^"\\\p{Cc}]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})+")/su;

export function redact(text: string, model: Model): string {
  const { key = "", headers = {}, query, aws } = model.secrets();
  const inQuery = [...new URLSearchParams(query)].flatMap(([name, value]) => (isSecretName(name) ? value : []));
  return [
    key,
    aws?.secretAccessKey ?? "",
    aws?.sessionToken ?? "",
    ...inQuery,
    ...Object.values(headers).flatMap((value) => [value, value.replace(/^\w+ /, "")]),
  ]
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

export function credentialFailureOf(error: unknown, model: Model): Failure {
  return { kind: error instanceof Refusal ? "fatal" : "transient", cause: quoted(messageOf(error), model) };
}

export function hostOf(model: Model): string | undefined {
  return URL.parse(model.spec.baseUrl)?.host;
}

/** What is known of an attempt that failed. */
export interface Exchange {
  model: Model;
  /** With the output limit and the bytes of images that were really sent. */
  sent: Required<Shape>;
  response?: Pick<Response, "status" | "headers">;
}

/** Judges by the vendor's words where they are known to say more than the HTTP status. */
export async function failureOf(whole: AssistantMessage, exchange: Exchange, now: number): Promise<Failure> {
  const [{ isContextOverflow }, { isRetryableAssistantError }] = await Promise.all([
    import("@earendil-works/pi-ai/utils/overflow"),
    import("@earendil-works/pi-ai/utils/retry"),
  ]);
  const { model, response, sent } = exchange;
  const said = whole.errorMessage ?? "The provider gave no reason";
  const cause = quoted(withoutJsonBody(said), model);
  const words = said.slice(0, MATCHED_CHARS_MAX);
  const message = { ...whole, errorMessage: words };
  const retryable = isRetryableAssistantError(message);
  const fatal = (advice: string): Failure => ({ kind: "fatal", cause: `${cause} (${advice})` });
  if (!response) {
    return { kind: retryable ? "transient" : "fatal", cause: `${cause} (no answer from ${hostOf(model)})` };
  }
  const { status } = response;
  if (status === 401 || status === 403) return fatal(loginAdvice(model));
  if (says.planSpent(words)) return fatal("your plan's limit is reached: see https://chatgpt.com/settings/usage");

  const reshape = shapeThatMayPass(words, status, sent);
  if (reshape) return { kind: "reshape", cause, reshape };
  if (says.noQuota(words)) return fatal("your plan has no quota for this model: choose another, or turn on billing");
  if (says.dailyQuota(words)) return fatal("the daily quota is spent: resume when it is renewed, or change the model");
  const isTooLarge = status === 413 || says.tooManyBytes(words) || says.noRoomForOutput(words) || allowanceIn(words);
  if (isTooLarge || (status !== 429 && isContextOverflow(message))) return { kind: "overflow", cause };

  const retryAfterMs = statedWaitMs(response.headers, words, now);
  const kind = retryKindOf(status, words, retryable, retryAfterMs !== undefined);
  if (!kind) return { kind: "fatal", cause };
  if (retryAfterMs !== undefined && retryAfterMs > RETRY_AFTER_MS_MAX) {
    return fatal(`try again in ${Math.ceil(retryAfterMs / 60_000)} minutes`);
  }
  return { kind, cause, retryAfterMs };
}

function loginAdvice({ provider, authorize }: Model): string {
  if (provider === CHATGPT) return "check that your plan allows this, or run `coppice login chatgpt`";
  return authorize
    ? "check that your cloud credentials may use this model"
    : `check the key, or run \`coppice login ${provider}\``;
}

/** A change that answers the refusal. Each one makes the request smaller or is made once, so they come to an end. */
function shapeThatMayPass(words: string, status: number, sent: Required<Shape>): Shape | undefined {
  if (!sent.adaptiveThinking && says.budgetThinkingRefused(words)) return { adaptiveThinking: true };
  const isHeavy = status === 413 || says.tooManyBytes(words) || says.imageRefused(words);
  const allowance = allowanceIn(words);
  if (isHeavy && !allowance && sent.imageBytes > 0) return { imageBytes: Math.floor(sent.imageBytes / 2) };
  const outputTokens = allowance ? sent.outputTokens - (allowance.requested - allowance.limit) : outputLimitIn(words);
  if (outputTokens === undefined || outputTokens < OUTPUT_TOKENS_MIN || outputTokens >= sent.outputTokens) return;
  // If the request counts for less than its output limit, the provider did not count that.
  return allowance && allowance.requested <= sent.outputTokens ? undefined : { outputTokens };
}

function retryKindOf(status: number, words: string, retryable: boolean, statesWait: boolean) {
  // Gemini words a minute's limit as a spent quota, and pi-ai takes any mention of billing for one.
  if (says.quotaSpent(words) && !says.whenToRetry(words) && !says.minuteQuota(words)) return undefined;
  const isInStream = status < 300;
  if (status === 429) return retryable || statesWait || says.minuteQuota(words) ? "throttled" : undefined;
  if (status === 529 || says.fundsInFlight(words)) return "throttled";
  if ((isInStream || status >= 500) && says.busy(words)) return "throttled";
  if (isInStream) return retryable || says.worthARetry(words) ? "transient" : undefined;
  return status >= 500 || status === 408 || status === 409 ? "transient" : undefined;
}
