// Hooks on a stop read the conversation from a file, in the form in which Claude Code keeps it.

import type { Part } from "../base/message.ts";
import { shellQuoted } from "../base/text.ts";
import { asClaudeCode } from "../base/tool-habits.ts";
import type { CallContext } from "../core/calls/tool.ts";
import type { Entry, EntryBody } from "../core/store/transcripts.ts";
import { renderMail } from "../core/tree/envelope.ts";
import { hasSandbox, sandboxPolicy } from "../permissions/sandbox.ts";
import { transcriptPathOf } from "./runner.ts";

/** It is written from inside the sandbox, since the agent could have put a link in its place. */
export async function writeTranscript(entries: Entry[], context: CallContext): Promise<void> {
  const { host, scope, env, signal } = context;
  const lines = entries.flatMap(({ body, at }) => {
    const message = messageOf(body);
    return message ? `${JSON.stringify({ type: message.role, timestamp: new Date(at), message })}\n` : [];
  });
  const command = `cat > ${shellQuoted(transcriptPathOf(context))}`;
  const sandbox = (await hasSandbox(host, scope)) ? await sandboxPolicy(command, false, context) : undefined;
  const { directory, temp, home } = scope;
  await host.run({ command, input: lines.join(""), directory, temp, home, env, sandbox, timeoutMs: 60_000 }, signal);
}

function messageOf(body: EntryBody): { role: "user" | "assistant"; content: unknown } | undefined {
  switch (body.kind) {
    case "mail":
      return body.mail.kind === "notice" ? undefined : { role: "user", content: renderMail(body.mail) };
    case "reply":
      return { role: "assistant", content: body.parts.flatMap(blockOf) };
    case "result": {
      const block = { type: "tool_result", tool_use_id: body.callId, content: body.text, is_error: body.isError };
      return { role: "user", content: [block] };
    }
    default:
      return undefined;
  }
}

function blockOf(part: Part): object[] {
  if (part.kind === "call") return [{ type: "tool_use", id: part.id, ...asClaudeCode(part.name, part.input) }];
  return part.kind === "text" ? [{ type: "text", text: part.text }] : [];
}
