import {
  type Content,
  isEmpty,
  namedEvent,
  openaiError,
  promptOf,
  promptTokens,
  resultOf,
  type Speech,
  textsOf,
  type Wire,
  type WireMessage,
} from "./wire.ts";

interface Tool {
  type: string;
  name?: string;
  tools?: Tool[];
}

interface Item {
  type?: string;
  role?: string;
  content?: Content;
  call_id?: string;
  output?: Content;
  summary?: Content;
  encrypted_content?: string;
  tools?: Tool[];
}

interface Body {
  instructions?: string;
  input: string | Item[];
  tools?: Tool[];
}

export const responses: Wire<Body> = {
  format: "openai-responses",
  error: openaiError,
  overflow: () => "Your input exceeds the context window of this model. Please adjust your input and try again.",

  read(body) {
    const system = textsOf(body.instructions);
    const tools = namesOf(body.tools);
    const turns: WireMessage[] = [];
    const items: Item[] = typeof body.input === "string" ? [{ role: "user", content: body.input }] : body.input;
    for (const { type = "message", role, content, call_id = "", ...item } of items) {
      tools.push(...namesOf(item.tools));
      if (role === "user" || type === "agent_message") turns.push(promptOf(content));
      else if (role === "assistant") openReply(turns).empty ||= isEmpty(content);
      else if (role) system.push(...textsOf(content));
      else if (type === "function_call" || type === "custom_tool_call") openReply(turns).callIds.push(call_id);
      else if (type.endsWith("_call_output")) turns.push(resultOf(call_id, item.output));
      else if (type === "reasoning") {
        openReply(turns).thoughts.push({
          text: textsOf(item.summary).join(""),
          signature: item.encrypted_content ?? "",
        });
      }
    }
    return { system: system.join("\n"), tools, turns };
  },

  events(speech) {
    const { id, model, usage, truncated } = speech;
    const outputs = outputsOf(speech);
    const head = { id: `resp_${id}`, object: "response", created_at: 0, model };
    const status = truncated ? "incomplete" : "completed";
    const response = {
      ...head,
      status,
      incomplete_details: truncated ? { reason: "max_output_tokens" } : null,
      output: outputs.map((output) => output.item),
      usage: {
        input_tokens: promptTokens(usage),
        input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
        output_tokens: usage.output,
        output_tokens_details: { reasoning_tokens: 0 },
        total_tokens: promptTokens(usage) + usage.output,
      },
    };
    return [
      namedEvent("response.created", { response: { ...head, status: "in_progress", output: [] } }),
      ...outputs.flatMap(({ item, blank, steps }, output_index) => [
        namedEvent("response.output_item.added", { output_index, item: { ...item, ...blank } }),
        ...steps.map(([type, fields]) => namedEvent(`response.${type}`, { output_index, item_id: item.id, ...fields })),
        namedEvent("response.output_item.done", { output_index, item }),
      ]),
      namedEvent(`response.${status}`, { response }),
    ];
  },
};

function namesOf(tools: Tool[] = []): string[] {
  return tools.flatMap((tool) => (tool.tools ? namesOf(tool.tools) : (tool.name ?? tool.type)));
}

/** Adjacent items of the assistant are one turn. */
function openReply(turns: WireMessage[]): Extract<WireMessage, { kind: "reply" }> {
  const last = turns.at(-1);
  if (last?.kind === "reply") return last;
  turns.push({ kind: "reply", callIds: [], thoughts: [], empty: false });
  return openReply(turns);
}

interface Output {
  item: { id: string; [field: string]: unknown };
  /** The fields that are still empty when the item opens. */
  blank: object;
  steps: [type: string, fields: object][];
}

function outputsOf({ id, thought, deltas, calls }: Speech): Output[] {
  const outputs: Output[] = [];
  if (thought) {
    const part = { type: "summary_text", text: thought.text };
    outputs.push({
      item: { id: `rs_${id}`, type: "reasoning", summary: [part], encrypted_content: thought.signature },
      blank: { summary: [] },
      steps: [
        ["reasoning_summary_part.added", { summary_index: 0, part: { ...part, text: "" } }],
        ["reasoning_summary_text.delta", { summary_index: 0, delta: thought.text }],
      ],
    });
  }
  if (deltas.length > 0) {
    const part = { type: "output_text", text: deltas.join(""), annotations: [] };
    outputs.push({
      item: { id: `msg_${id}`, type: "message", role: "assistant", status: "completed", content: [part] },
      blank: { status: "in_progress", content: [] },
      steps: [
        ["content_part.added", { content_index: 0, part: { ...part, text: "" } }],
        ...deltas.map((delta): [string, object] => ["output_text.delta", { content_index: 0, delta }]),
      ],
    });
  }
  for (const { id, name, namespace, json } of calls) {
    outputs.push({
      item: {
        id: `fc_${id}`,
        type: "function_call",
        status: "completed",
        call_id: id,
        name,
        namespace,
        arguments: json,
      },
      blank: { status: "in_progress", arguments: "" },
      steps: [
        ["function_call_arguments.delta", { delta: json }],
        ["function_call_arguments.done", { arguments: json }],
      ],
    });
  }
  return outputs;
}
