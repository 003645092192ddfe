// Servers that claim OpenAI's chat format bend it. This mends each deviation that can mean only one thing.

interface CallDelta {
  index?: unknown;
  id?: unknown;
  function?: { name?: unknown; arguments?: unknown };
}
interface Delta {
  content?: unknown;
  reasoning_content?: unknown;
  tool_calls?: unknown;
}
interface Choice {
  delta?: Delta;
  message?: Delta;
  finish_reason?: unknown;
}
/** A call so far, with the index and id that the server gave it. */
interface OpenCall {
  index: unknown;
  id: unknown;
  name: unknown;
  json: string;
}

/** The words of TGI, Together, Mistral, and gateways that pass on Anthropic's or Gemini's own. */
const FINISH_REASONS = new Map([
  ...["stop", "eos", "eos_token", "end_turn", "stop_sequence"].map((word) => [word, "stop"] as const),
  ...["tool_calls", "tool_call", "tool_use"].map((word) => [word, "tool_calls"] as const),
  ...["length", "max_tokens", "model_length"].map((word) => [word, "length"] as const),
]);

/** For one reply. It runs for every chunk, so it changes them in place and checks only what it reads. */
export class ChatMender {
  private readonly calls: OpenCall[] = [];
  private hasBegun = false;
  private hasFinished = false;

  mend(chunk: unknown): void {
    const choice = (chunk as { choices?: Choice[] } | null)?.choices?.[0];
    if (typeof choice !== "object" || !choice) return;
    // A server that ignores `stream` sends the whole reply as one message.
    if (!this.hasBegun) choice.delta ??= choice.message;
    this.hasBegun = true;
    const { delta, finish_reason: reason } = choice;
    if (reason && typeof reason === "string") {
      choice.finish_reason = FINISH_REASONS.get(reason.toLowerCase()) ?? reason;
      this.hasFinished = true;
    }
    if (Array.isArray(delta?.content)) Object.assign(delta, joinParts(delta.content));
    if (Array.isArray(delta?.tool_calls)) delta.tool_calls = delta.tool_calls.map((call) => this.mendCall(call ?? {}));
  }

  /** The chunk that is missing, if the server says that it is done and never gave a reason. */
  ending(): unknown[] {
    return this.hasBegun && !this.hasFinished ? [{ choices: [{ delta: {}, finish_reason: "stop" }] }] : [];
  }

  /** Ollama, LiteLLM and Gemini have left out the index, given all calls the same one, or sent arguments as an object. */
  private mendCall(delta: CallDelta): CallDelta {
    const given = delta.function?.arguments ?? "";
    const piece = typeof given === "string" ? given : JSON.stringify(given);
    const open = this.continued(delta, piece);
    const call = open ?? { index: delta.index, id: undefined, name: undefined, json: "" };
    if (!open) this.calls.push(call);
    // pi-ai would join two calls with one id. A call that is left with none gets a new one later.
    const id = call.id || (delta.id && this.calls.some((other) => other.id === delta.id)) ? undefined : delta.id;
    call.id ||= delta.id;
    call.name ||= delta.function?.name;
    const isRepeat = piece === call.json && isWhole(piece);
    if (!isRepeat) call.json = (call.json === "{}" && piece ? "" : call.json) + piece;
    // An opening "{}" stands for no arguments, whether or not the real ones follow.
    const json = isRepeat || call.json === "{}" ? "" : piece;
    return { ...delta, index: this.calls.lastIndexOf(call), id, function: { ...delta.function, arguments: json } };
  }

  /** The call that a delta goes on with, unless it starts one. */
  private continued({ index, id, function: { name } = {} }: CallDelta, piece: string): OpenCall | undefined {
    const here = typeof index === "number" ? this.calls.findLast((call) => call.index === index) : this.calls.at(-1);
    const byId = id ? this.calls.findLast((call) => call.id === id) : undefined;
    const open = byId && (!name || byId.index === index) ? byId : here;
    if (!open || !name) return open;
    const isUnlabelled = typeof index !== "number" && !id;
    if (isUnlabelled || (open.name && open.name !== name)) return undefined;
    if (open === byId && piece === open.json) return open;
    const isAnother = id && open.id && id !== open.id;
    // Some servers repeat the name, or make up a new id, for each piece of one call.
    if (open.json === "" || open.json === "{}") return isAnother && (open.json || !piece) ? undefined : open;
    return isWhole(open.json) && (isAnother || piece) ? undefined : open;
  }
}

function isWhole(json: string): boolean {
  if (!json.trimEnd().endsWith("}")) return false;
  try {
    JSON.parse(json);
    return true;
  } catch {
    return false;
  }
}

/** Mistral's models, wherever they are served, send content as a list of texts and thoughts. */
function joinParts(parts: ({ type?: unknown; text?: unknown; thinking?: unknown } | null)[]): Delta {
  const textIn = (list: typeof parts) => list.map((part) => (typeof part?.text === "string" ? part.text : "")).join("");
  const thought = textIn(parts.flatMap((part) => (Array.isArray(part?.thinking) ? part.thinking : [])));
  return { content: textIn(parts), ...(thought && { reasoning_content: thought }) };
}
