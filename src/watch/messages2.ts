// OpenCode 2's messages, read as evidence and as entries.
import { z } from "zod";
import { type ConversationItem, handBacksLast, type Message, promptOf, unwrap, withoutBanner } from "./conversation.ts";
import type { Mention, Outcome, Session, Transcript, TurnEvidence } from "./evidence.ts";
import { Id, listOf, optional, outcomeOfError, PARTS_MAX, Time } from "./server.ts";

const OUTCOMES = { succeeded: "completed", failed: "failed", interrupted: "cancelled" } as const;
export const Ending = z.enum(["succeeded", "failed", "interrupted"]).transform((outcome) => OUTCOMES[outcome]);

const Failure = z.object({ type: z.string().optional(), message: z.string() });
const Text = z.object({ type: z.enum(["text", "reasoning"]), text: z.string() });

const Tool = z.object({
  type: z.literal("tool"),
  id: z.string().default(""),
  name: z.string(),
  state: z.object({
    status: z.enum(["streaming", "running", "completed", "error"]),
    // While it streams, the input is a piece of JSON.
    input: z.record(z.string(), z.unknown()).catch({}),
    content: listOf(Text, PARTS_MAX).default([]),
    metadata: z
      .object({
        sessionID: optional(Id),
        status: optional(z.string()),
        exit: optional(z.number()),
        files: optional(z.array(z.object({ patch: z.string().transform(withoutBanner) }))),
      })
      .prefault({}),
    error: Failure.optional(),
  }),
  time: z.object({ created: Time, completed: Time.optional() }),
});
type Tool = z.infer<typeof Tool>;

const Notice = z.object({
  source: z.literal("subagent"),
  childID: Id,
  state: z
    .enum(["completed", "error", "cancelled"])
    .transform((state): Outcome => (state === "error" ? "failed" : state)),
});

export const Stored = z.object({
  id: z.string().default(""),
  type: z.string(),
  time: z.object({ created: Time, completed: Time.optional() }),
  outcome: Ending.optional(),
  error: Failure.optional(),
  retry: optional(z.object({ at: Time, error: Failure })),
  metadata: optional(Notice),
  content: listOf(z.discriminatedUnion("type", [Text, Tool]), PARTS_MAX).default([]),
  text: z.string().catch(""),
  description: optional(z.string()),
  summary: optional(z.string()),
  files: optional(z.array(z.object({ name: z.string().optional(), mime: z.string(), data: z.string() }))),
  command: optional(z.string()),
  output: optional(z.object({ output: z.string() })),
});
type Stored = z.infer<typeof Stored>;

/** `messages` are oldest first. */
export function transcriptOf(session: Session, messages: Stored[]): Transcript {
  return { turn: turnOf(session, messages), mentions: messages.flatMap(mentionsIn) };
}

/** Every turn that ends writes an `idle` message. */
function turnOf(session: Session, messages: Stored[]): TurnEvidence | undefined {
  const last = messages.findLast(({ type }) => type === "idle" || type === "assistant" || type === "user");
  if (!last) return undefined;
  const at = last.time.created;
  // A turn can be cut off before its first message, which leaves an earlier turn's ending last.
  if (!last.outcome || (!session.ended && at < session.updatedAt)) return { state: "open", at };
  return { state: last.outcome, at, error: last.error?.message ?? "" };
}

function mentionsIn({ type, time, metadata: notice, content }: Stored): Mention[] {
  if (type === "synthetic" && notice) {
    return [{ source: "notice", child: notice.childID, state: notice.state, at: time.created }];
  }
  return content.flatMap((part): Mention[] => {
    if (part?.type !== "tool" || part.name !== "subagent") return [];
    const state = stateOf(part);
    return state ? [{ source: "call", child: childOf(part), state, at: part.time.completed ?? part.time.created }] : [];
  });
}

function childOf({ state }: Tool): string | undefined {
  return state.metadata.sessionID ?? Id.safeParse(state.input.sessionID).data;
}

function stateOf({ state: { status, metadata, error } }: Tool): Mention["state"] | undefined {
  if (status === "streaming") return undefined;
  if (status === "running") return "blocking";
  if (status === "error") return error?.type === "aborted" ? "interrupted" : outcomeOfError(error?.message ?? "");
  return metadata.status === "completed" ? "completed" : "background";
}

export function messageOf(stored: Stored): Message {
  return { id: stored.id, at: stored.time.created, entries: entriesOf(stored) };
}

function entriesOf(stored: Stored): ConversationItem[] {
  const { type, text, error, metadata: notice, files = [] } = stored;
  switch (type) {
    case "user":
      return promptOf(
        text,
        files.map(({ name, mime, data }) => ({ name: name ?? mime, mediaType: mime, base64: data })),
      );
    case "assistant":
      return entriesOfReply(stored);
    case "idle":
      if (stored.outcome !== "failed" && stored.outcome !== "cancelled") return [];
      return [{ kind: "failure", isAborted: stored.outcome === "cancelled", text: error?.message ?? "" }];
    case "compaction":
      return [{ kind: "notice", heading: "Compacted", text: stored.summary ?? "" }];
    case "shell":
      return [{ kind: "notice", heading: `You ran ${stored.command}`, text: stored.output?.output ?? "" }];
    default:
      if (notice) return [{ kind: "handBack", child: notice.childID, state: notice.state, text: unwrap(text) }];
      return text ? [{ kind: "notice", heading: stored.description ?? text, text }] : [];
  }
}

function entriesOfReply({ content }: Stored): ConversationItem[] {
  const entries = content.flatMap((part): ConversationItem[] => {
    if (part?.type === "tool") return part.name === "subagent" ? entriesOfTask(part) : [entryOfCall(part)];
    return part?.text.trim() ? [{ kind: part.type, text: part.text }] : [];
  });
  return handBacksLast(entries);
}

function entriesOfTask(tool: Tool): ConversationItem[] {
  const { input, error } = tool.state;
  const [child, state] = [childOf(tool), stateOf(tool)];
  const title = String(input.description ?? "");
  const task: ConversationItem = {
    kind: "task",
    title,
    child,
    isBackground: state === "background",
    error: error?.message,
  };
  if (!child || state !== "completed") return [task];
  return [task, { kind: "handBack", child, state, text: unwrap(outputOf(tool)) }];
}

function entryOfCall(tool: Tool): ConversationItem {
  const { id, name, state } = tool;
  const call = { kind: "call", id, name, input: state.input } as const;
  if (state.status === "streaming" || state.status === "running") return { kind: "call", call };
  const ending = {
    text: state.error?.message ?? outputOf(tool),
    isError: state.status === "error",
    exitCode: state.metadata.exit,
    diff: state.metadata.files?.map(({ patch }) => patch).join(""),
  };
  return { kind: "call", call, result: { kind: "result", callId: id, tool: name, ...ending } };
}

function outputOf({ state }: Tool): string {
  return state.content.flatMap((part) => part?.text ?? []).join("\n");
}
