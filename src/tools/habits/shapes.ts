// The habits that are more than another name. Each function is given inputs that already have our names.
import { z } from "zod";
import { lazy } from "../../base/lazy.ts";
import { isRecord } from "../../base/record.ts";
import { bashShape } from "./bash-shape.ts";
import { decoded } from "./coerce.ts";

export type Fields = Record<string, unknown>;

const OUTPUT_MODES: Record<string, Fields> = {
  content: {},
  files_with_matches: { filesOnly: true },
  count: { count: true },
};

const option = () => z.union([z.string(), z.object({ label: z.string(), description: z.string().optional() })]);
const questionList = lazy(() =>
  z
    .array(
      z.object({ question: z.string(), options: z.array(option()).default([]), multiSelect: z.boolean().optional() }),
    )
    .min(1),
);

/** `rename` gives our names to the fields of a nested object. */
type Shape = (fields: Fields, called: string, rename: (fields: Fields) => Fields) => Fields;

export const SHAPES: Record<string, Shape> = {
  bash: bashShape,

  edit(fields, _called, rename) {
    const { edits, ...rest } = fields;
    const list = decoded(edits);
    const hasOnlyPath = Object.keys(rest).every((key) => key === "path");
    if (!hasOnlyPath || !Array.isArray(list) || !list.every(isRecord)) return fields;
    const [first, ...more] = list.map(rename);
    if (!first || "path" in first || "more" in first) return fields;
    return { ...rest, ...first, ...(more.length > 0 && { more }) };
  },

  read({ end_line: last, ...rest }) {
    if (last === undefined) return rest;
    const limit = Number(last) - (Number(rest.offset) || 1) + 1;
    return limit > 0 && rest.limit === undefined ? { ...rest, limit } : { ...rest, end_line: last };
  },

  grep({ output_mode: mode = "content", case_sensitive: isExact, ...rest }, called) {
    // Gemini CLI's search ignores case unless it is told otherwise.
    const ignoresCase = isExact === undefined ? called === "grep_search" : decoded(isExact) === false;
    return {
      ...(ignoresCase && { ignoreCase: true }),
      ...(called === "grep_files" && { filesOnly: true }),
      ...(OUTPUT_MODES[String(mode)] ?? { output_mode: mode }),
      ...rest,
    };
  },

  todo(fields) {
    const items = decoded(fields.items);
    return Array.isArray(items) ? { ...fields, items: items.map(todoItem) } : fields;
  },

  /** The whole page comes back, so a `prompt` about it is a remark. Gemini CLI has the URL inside it. */
  webfetch({ prompt, ...rest }) {
    if (prompt === undefined || rest.url !== undefined) return rest;
    const [url, ...others] = String(prompt).match(/https?:\/\/[^\s<>"]*[^\s<>".,;:!?)']/g) ?? [];
    return url && others.length === 0 ? { ...rest, url } : { ...rest, prompt };
  },

  question(fields) {
    const { questions, ...rest } = fields;
    const { data } = questionList().safeParse(decoded(questions) ?? [fields]);
    if (!data || (questions !== undefined && rest.question !== undefined)) return fields;
    const asked = data.map((each) => ({ ...each, options: each.options.map(optionText) }));
    const [first] = asked;
    if (first && asked.length === 1 && !first.multiSelect) {
      return { ...rest, question: first.question, ...(first.options.length > 0 && { options: first.options }) };
    }
    // A person can pick only one option, so these are answered in words.
    const texts = asked.map(({ question, options }) => [question, ...options].join("\n- "));
    return { ...rest, question: texts.join("\n\n") };
  },

  /** Codex says how many turns a child inherits. Only all or none can be given. */
  agent(fields) {
    const { fork } = fields;
    return fork === "all" || fork === "none" ? { ...fields, fork: fork === "all" } : fields;
  },

  agent_report(fields) {
    const { evidence, result } = fields;
    const lines = Array.isArray(evidence) ? evidence : [evidence];
    const text = lines.map((line) => (typeof line === "string" ? line : JSON.stringify(line))).join("\n");
    const parsed = decoded(result);
    return {
      ...fields,
      ...(evidence !== undefined && { evidence: text }),
      ...(typeof parsed === "object" && { result: parsed }),
    };
  },
};

function todoItem(item: unknown): unknown {
  if (typeof item === "string") return { text: item, status: "pending" };
  if (!isRecord(item)) return item;
  const text = item.text ?? item.content ?? item.step ?? item.description;
  const { status = "pending" } = item;
  if (status === "cancelled") return { text: `${text} (cancelled)`, status: "completed" };
  if (status === "blocked") return { text: `${text} (blocked)`, status: "pending" };
  return { text, status: status === "done" ? "completed" : status };
}

function optionText(given: z.infer<ReturnType<typeof option>>): string {
  return typeof given === "string" ? given : [given.label, given.description].filter(Boolean).join(": ");
}
