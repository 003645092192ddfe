import { type Content, isEmpty, namedEvent, promptOf, resultOf, textsOf, type Wire, type WireMessage } from "./wire.ts";

interface Block {
  type: string;
  text?: string;
  id?: string;
  tool_use_id?: string;
  content?: Content;
  thinking?: string;
  signature?: string;
}

interface Body {
  system?: Content;
  messages: { role: string; content: string | Block[] }[];
  tools?: { name: string }[];
}

const ERROR_TYPES: Record<number, string> = {
  400: "invalid_request_error",
  401: "authentication_error",
  403: "permission_error",
  404: "not_found_error",
  429: "rate_limit_error",
  529: "overloaded_error",
};

export const anthropic: Wire<Body> = {
  format: "anthropic",
  error: (status, message) => ({ type: "error", error: { type: ERROR_TYPES[status] ?? "api_error", message } }),
  overflow: (tokens, tokensMax) => `prompt is too long: ${tokens} tokens > ${tokensMax} maximum`,

  read(body) {
    const system = textsOf(body.system);
    const turns: WireMessage[] = [];
    for (const { role, content } of body.messages) {
      const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content;
      if (role === "assistant") turns.push(replyOf(blocks));
      else if (role !== "user") system.push(...textsOf(content));
      else if (blocks.length === 0) turns.push(promptOf(blocks));
      else turns.push(...blocks.map(userTurnOf));
    }
    return { system: system.join("\n"), tools: (body.tools ?? []).map((tool) => tool.name), turns };
  },

  events({ id, model, thought, deltas, calls, usage, truncated }) {
    const blocks: [opening: object, deltas: object[]][] = [];
    if (thought) {
      blocks.push([
        { type: "thinking", thinking: "", signature: "" },
        [
          { type: "thinking_delta", thinking: thought.text },
          { type: "signature_delta", signature: thought.signature },
        ],
      ]);
    }
    if (deltas.length > 0)
      blocks.push([{ type: "text", text: "" }, deltas.map((text) => ({ type: "text_delta", text }))]);
    for (const { id, name, json } of calls) {
      blocks.push([{ type: "tool_use", id, name, input: {} }, [{ type: "input_json_delta", partial_json: json }]]);
    }
    const counts = {
      input_tokens: usage.input,
      cache_read_input_tokens: usage.cacheRead,
      cache_creation_input_tokens: usage.cacheWrite,
      ...(usage.cacheWrite1h && { cache_creation: { ephemeral_1h_input_tokens: usage.cacheWrite1h } }),
      output_tokens: 0,
    };
    const stop_reason = truncated ? "max_tokens" : calls.length > 0 ? "tool_use" : "end_turn";
    return [
      namedEvent("message_start", {
        message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage: counts },
      }),
      ...blocks.flatMap(([content_block, deltas], index) => [
        namedEvent("content_block_start", { index, content_block }),
        ...deltas.map((delta) => namedEvent("content_block_delta", { index, delta })),
        namedEvent("content_block_stop", { index }),
      ]),
      namedEvent("message_delta", {
        delta: { stop_reason, stop_sequence: null },
        usage: { output_tokens: usage.output },
      }),
      namedEvent("message_stop"),
    ];
  },
};

function userTurnOf(block: Block): WireMessage {
  return block.type === "tool_result" ? resultOf(block.tool_use_id ?? "", block.content) : promptOf([block]);
}

function replyOf(blocks: Block[]): WireMessage {
  return {
    kind: "reply",
    callIds: blocks.flatMap(({ type, id = "" }) => (type === "tool_use" ? [id] : [])),
    thoughts: blocks.flatMap(({ type, thinking = "", signature = "" }) =>
      type === "thinking" ? [{ text: thinking, signature }] : [],
    ),
    empty: isEmpty(blocks),
  };
}
