// OpenCode 1's messages, read as evidence and as entries.
import { z } from "zod";
import { type ConversationItem, handBacksLast, type Message, promptOf, unwrap, withoutBanner } from "./conversation.ts";
import type { Mention, Outcome, Transcript, TurnEvidence } from "./evidence.ts";
import { Id, listOf, optional, outcomeOfError, PARTS_MAX, Time } from "./server.ts";

const Text = z.object({ type: z.enum(["text", "reasoning"]), synthetic: z.boolean().optional(), text: z.string() });
const File = z.object({ type: z.literal("file"), mime: z.string(), filename: z.string().optional(), url: z.string() });
const Subtask = z.object({ type: z.literal("subtask"), prompt: z.string() });
const Compaction = z.object({ type: z.literal("compaction") });

const Tool = z.object({
  type: z.literal("tool"),
  callID: z.string().default(""),
  tool: z.string(),
  state: z.object({
    status: z.enum(["pending", "running", "completed", "error"]),
    input: z.record(z.string(), z.unknown()).default({}),
    output: z.string().default(""),
    error: z.string().default(""),
    metadata: z
      .object({
        sessionId: optional(Id),
        background: optional(z.boolean()),
        exit: optional(z.number()),
        diff: optional(z.string().transform(withoutBanner)),
      })
      .prefault({}),
    time: z.object({ start: Time, end: Time.optional() }).optional(),
  }),
});
type Tool = z.infer<typeof Tool>;

export const Stored = z.object({
  info: z.object({
    id: z.string().default(""),
    role: z.string(),
    time: z.object({ created: Time, completed: Time.optional() }),
    finish: z.string().optional(),
    error: z.object({ name: z.string(), data: z.object({ message: z.string().optional() }).optional() }).optional(),
  }),
  parts: listOf(z.discriminatedUnion("type", [Text, File, Subtask, Compaction, Tool]), PARTS_MAX).transform((parts) =>
    parts.filter((part) => part !== null),
  ),
});
type Stored = z.infer<typeof Stored>;

const ABORTED = "MessageAbortedError";

export function transcriptOf(messages: Stored[]): Transcript {
  const last = messages.at(-1);
  return { turn: last && turnOf(last), mentions: messages.flatMap(mentionsIn) };
}

function turnOf({ info: { role, time, finish, error }, parts }: Stored): TurnEvidence {
  const at = time.created;
  if (role !== "assistant") return { state: "unclear", at };
  if (error?.name === ABORTED) return { state: "cancelled", at };
  if (error) return { state: "failed", at, error: error.data?.message ?? error.name };
  if (time.completed === undefined) return { state: "open", at };
  if (finish === "stop") return { state: "completed", at };
  if (finish === "length" || finish === "content-filter" || finish === "error") {
    return { state: "failed", at, error: `the model's reply ended with "${finish}"` };
  }
  // A stop between two tries closes the reply with no error. A user's own command is closed so too, but holds a call.
  const isStoppedInRetry = finish === undefined && !parts.some(({ type }) => type === "tool");
  return { state: isStoppedInRetry ? "cancelled" : "unclear", at };
}

function mentionsIn({ info, parts }: Stored): Mention[] {
  return parts.flatMap((part): Mention[] => {
    if (part.type === "tool") {
      const { metadata, time } = part.state;
      const state = part.tool === "task" && stateOf(part);
      if (!state || !time || !metadata.sessionId) return [];
      return [{ source: "call", child: metadata.sessionId, state, at: time.end ?? time.start }];
    }
    const notice = info.role === "user" && part.type === "text" && part.synthetic && handBackOf(part.text);
    return notice ? [{ source: "notice", ...notice, at: info.time.created }] : [];
  });
}

function stateOf({ state }: Tool): Mention["state"] | undefined {
  if (state.metadata.background) return "background";
  if (state.status === "error") return outcomeOfError(state.error);
  return state.status === "completed" ? (handBackOf(state.output)?.state ?? "completed") : "blocking";
}

/** Only the opening tag counts: the rest is the child's own text, which could imitate another. */
function handBackOf(text: string): { child: string; state: Outcome } | undefined {
  const [, child, state] = /^<task id="([\w-]+)" state="(completed|error)"/.exec(text) ?? [];
  return child ? { child, state: state === "error" ? "failed" : "completed" } : undefined;
}

export function messageOf(stored: Stored): Message {
  const { id, role, time } = stored.info;
  return { id, at: time.created, entries: role === "user" ? entriesOfPrompt(stored) : entriesOfReply(stored) };
}

function entriesOfPrompt({ parts }: Stored): ConversationItem[] {
  const typed = parts.flatMap((part) => {
    if (part.type === "subtask") return part.prompt;
    return part.type === "text" && !part.synthetic ? part.text : [];
  });
  const files = parts
    .filter((part) => part.type === "file")
    .map(({ filename, mime, url }) => ({
      name: filename ?? mime,
      mediaType: mime,
      base64: /^data:[^,]*;base64,(.*)/s.exec(url)?.[1],
    }));
  const added = parts.flatMap((part): ConversationItem[] => {
    if (part.type === "compaction") return [{ kind: "notice", heading: "Compacted. The summary follows", text: "" }];
    if (part.type !== "text" || !part.synthetic) return [];
    const handBack = handBackOf(part.text);
    if (handBack) return [{ kind: "handBack", ...handBack, text: unwrap(part.text) }];
    return [{ kind: "notice", heading: part.text, text: part.text }];
  });
  return [...promptOf(typed.join("\n\n"), files), ...added];
}

function entriesOfReply({ info: { error }, parts }: Stored): ConversationItem[] {
  const entries = parts.flatMap((part): ConversationItem[] => {
    if (part.type === "tool") return part.tool === "task" ? entriesOfTask(part) : [entryOfCall(part)];
    const isSpeech = part.type === "text" || part.type === "reasoning";
    return isSpeech && part.text.trim() ? [{ kind: part.type, text: part.text }] : [];
  });
  if (error)
    entries.push({ kind: "failure", isAborted: error.name === ABORTED, text: error.data?.message ?? error.name });
  return handBacksLast(entries);
}

function entriesOfTask({ state: { input, output, error, metadata } }: Tool): ConversationItem[] {
  const task: ConversationItem = {
    kind: "task",
    title: String(input.description ?? ""),
    child: metadata.sessionId,
    isBackground: metadata.background === true,
    error: error || undefined,
  };
  const handBack = handBackOf(output);
  return handBack ? [task, { kind: "handBack", ...handBack, text: unwrap(output) }] : [task];
}

function entryOfCall({ callID: id, tool, state: { status, input, output, error, metadata } }: Tool): ConversationItem {
  const call = { kind: "call", id, name: tool, input } as const;
  if (status === "pending" || status === "running") return { kind: "call", call };
  const ending = { text: error || output, isError: status === "error", exitCode: metadata.exit, diff: metadata.diff };
  return { kind: "call", call, result: { kind: "result", callId: id, tool, ...ending } };
}
