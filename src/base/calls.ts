import type { Call, Result } from "./message.ts";
import { isRecord } from "./record.ts";
import { oneLine } from "./text.ts";

/** The input that says most about a call, for each tool that has one. */
const SUBJECTS = [
  "command",
  "pattern",
  "path",
  "url",
  "title",
  "name",
  "task",
  "to",
  "target",
  "query",
  "address",
  "verdict",
  "question",
];

/** A call in one line, such as `bash npm test`. */
export function summarizeCall({ name, input }: Pick<Call, "name" | "input">, charsMax = 80): string {
  const fields = isRecord(input) ? input : {};
  if (name === "apply_patch") {
    const files = String(fields.input).match(/(?<=^\*\*\* \w+ File: ).+/gm) ?? [];
    return oneLine(`${name} ${files.join(", ")}`, charsMax);
  }
  if (name === "context") return oneLine(`${name} ${fields.action ?? ""}: ${fields.reason ?? ""}`, charsMax);
  const subject = SUBJECTS.map((key) =>
    key === "target" && Array.isArray(fields[key]) ? fields[key].join(", ") : fields[key],
  ).find((value) => typeof value === "string");
  return oneLine(`${name} ${subject ?? ""}`, charsMax);
}

/** The agent that a call started, if it did. */
export function agentStartedBy({ tool, agentId }: Result): string | undefined {
  return /^(agent|workflow)$/i.test(tool) ? agentId : undefined;
}
