// A one-layer llama model in GGUF, with its weights set by hand. It calls `write` until its context holds a tool's
// result or the word PLAIN, and from then on answers "It is done." Its tokens are bytes and a few whole phrases.

const CALL = [
  "<tool_call>",
  '\n{"name": "write", "arguments": ',
  '{"path": "hi.txt", ',
  '"content": "Hi"}}\n',
  "</tool_call>",
];
const ANSWER = ["It ", "is ", "done."];
const CUES = ["<tool_response>", "PLAIN"];
const END = "<|im_end|>";
const PHRASES = [...CALL, ...ANSWER, ...CUES];

const TEMPLATE = `
{%- if tools %}<|im_start|>system
Tools:
{% for tool in tools %}{{ tool | tojson }}
{% endfor %}<|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{% if message.role == "tool" %}<tool_response>{% endif %}{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>
{%- endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}`;

const [NORMAL, UNKNOWN, CONTROL, USER_DEFINED, BYTE] = [1, 2, 3, 4, 6];
const TOKENS = [
  ["<unk>", UNKNOWN],
  ...["<s>", END, "<|im_start|>"].map((text) => [text, CONTROL]),
  ...Array.from({ length: 256 }, (_, byte) => [`<0x${Buffer.of(byte).toHex().toUpperCase()}>`, BYTE]),
  ["▁", NORMAL],
  ...PHRASES.map((text) => [text, USER_DEFINED]),
];
const idOf = (text) => TOKENS.findIndex(([each]) => each === text);

/** Each phrase has a dimension, all other tokens share one, and attention writes the share of cues to a third. */
const WIDTH = 32;
const [OTHER, CUED] = [WIDTH - 1, WIDTH - 2];
const dimensionOf = (text) => (PHRASES.includes(text) ? PHRASES.indexOf(text) : OTHER);

function matrix(rows, cells = []) {
  const values = new Float32Array(rows * WIDTH);
  for (const [row, column, value] of cells) values[row * WIDTH + column] = value;
  return { shape: [WIDTH, rows], values };
}

function tensors() {
  const ones = { shape: [WIDTH], values: new Float32Array(WIDTH).fill(1) };
  const chain = (texts) => texts.map((text, index) => [idOf(texts[index + 1] ?? END), dimensionOf(text), 1e6]);
  const zeros = ["attn_q", "attn_k", "ffn_gate", "ffn_up", "ffn_down"].map((name) => [`blk.0.${name}`, matrix(WIDTH)]);
  return Object.entries({
    token_embd: matrix(
      TOKENS.length,
      TOKENS.map(([text], id) => [id, dimensionOf(text), 1]),
    ),
    "blk.0.attn_norm": ones,
    "blk.0.attn_v": matrix(
      WIDTH,
      CUES.map((text) => [CUED, dimensionOf(text), 100]),
    ),
    "blk.0.attn_output": matrix(WIDTH, [[CUED, CUED, 1]]),
    "blk.0.ffn_norm": ones,
    ...Object.fromEntries(zeros),
    output_norm: ones,
    output: matrix(TOKENS.length, [
      [idOf(CALL[0]), OTHER, 10],
      [idOf(ANSWER[0]), CUED, 1e4],
      ...chain(CALL),
      ...chain(ANSWER),
    ]),
  });
}

const bytesOf = (values) => Buffer.from(values.buffer);
const u32 = (value) => bytesOf(Uint32Array.of(value));
const u64 = (value) => bytesOf(BigUint64Array.of(BigInt(value)));
const f32 = (value) => bytesOf(Float32Array.of(value));
const string = (text) => Buffer.concat([u64(Buffer.byteLength(text)), Buffer.from(text)]);
const aligned = (bytes) => Buffer.concat([bytes], Math.ceil(bytes.length / 32) * 32);
/** A value with its GGUF type before it. */
const typed = {
  count: (value) => [u32(4), u32(value)],
  float: (value) => [u32(6), f32(value)],
  flag: (value) => [u32(7), Buffer.of(Number(value))],
  text: (value) => [u32(8), string(value)],
  list: (type, items) => [u32(9), u32(type), u64(items.length), ...items],
};

export function tinyModel() {
  const metadata = Object.entries({
    "general.architecture": typed.text("llama"),
    "llama.context_length": typed.count(32_768),
    "llama.embedding_length": typed.count(WIDTH),
    "llama.feed_forward_length": typed.count(WIDTH),
    "llama.block_count": typed.count(1),
    "llama.attention.head_count": typed.count(1),
    "llama.attention.layer_norm_rms_epsilon": typed.float(1e-5),
    "tokenizer.chat_template": typed.text(TEMPLATE),
    "tokenizer.ggml.model": typed.text("llama"),
    "tokenizer.ggml.tokens": typed.list(
      8,
      TOKENS.map(([text]) => string(text)),
    ),
    "tokenizer.ggml.token_type": typed.list(
      5,
      TOKENS.map(([, type]) => u32(type)),
    ),
    "tokenizer.ggml.eos_token_id": typed.count(idOf(END)),
    "tokenizer.ggml.add_space_prefix": typed.flag(false),
  });
  const all = tensors();
  const header = [Buffer.from("GGUF"), u32(3), u64(all.length), u64(metadata.length)];
  for (const [key, value] of metadata) header.push(string(key), ...value);
  let data = Buffer.alloc(0);
  for (const [name, { shape, values }] of all) {
    header.push(string(`${name}.weight`), u32(shape.length), ...shape.map(u64), u32(0), u64(data.length));
    data = aligned(Buffer.concat([data, bytesOf(values)]));
  }
  return Buffer.concat([aligned(Buffer.concat(header)), data]);
}
