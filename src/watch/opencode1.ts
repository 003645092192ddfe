import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import { MESSAGES_MAX, type Mention, type Outcome, type Session, type Transcript, type Turn } from "./evidence.ts";
import type { Http } from "./http.ts";
import { Id, listOf, outcomeOfError, PARTS_MAX, type Server, Time } from "./server.ts";

const Listed = z
  .object({
    id: Id,
    parentID: z.string().optional(),
    title: z.string(),
    agent: z.string().default(""),
    directory: z.string().max(4096),
    cost: z.number().optional(),
    time: z.object({ updated: Time }),
  })
  .transform(({ id, parentID, title, agent, directory, cost, time }): Session => {
    return { id, parent: parentID, title, type: agent, directory, updatedAt: time.updated, usd: cost ?? null };
  });

const Notice = z.object({ type: z.literal("text"), synthetic: z.literal(true), text: z.string() });

const Call = z.object({
  type: z.literal("tool"),
  tool: z.literal("task"),
  state: z.object({
    status: z.enum(["running", "completed", "error"]),
    output: z.string().default(""),
    error: z.string().default(""),
    metadata: z.object({ sessionId: Id, background: z.boolean().optional() }),
    time: z.object({ start: Time, end: Time.optional() }),
  }),
});

const Message = z.object({
  info: z.object({
    role: z.string(),
    time: z.object({ created: Time, completed: Time.optional() }),
    finish: z.string().optional(),
    error: z.object({ name: z.string(), data: z.object({ message: z.string().optional() }).optional() }).optional(),
  }),
  parts: listOf(z.discriminatedUnion("type", [Notice, Call]), PARTS_MAX),
});
type Message = z.infer<typeof Message>;

export function openCode1(http: Http): Server {
  return {
    list: (limit, directory) => http.get(listOf(Listed, limit), "/experimental/session", { limit, directory }),
    session: (id) => http.get(Listed, `/session/${id}`),
    isBusyByFolder: true,
    async busy(directory) {
      const status = await http.get(z.record(Id, z.object({ type: z.string() })), "/session/status", { directory });
      return Object.keys(status).filter((id) => status[id]?.type !== "idle");
    },
    async transcript({ id, directory }): Promise<Transcript> {
      const shape = z.array(Message).max(MESSAGES_MAX);
      const messages = await http.get(shape, `/session/${id}/message`, { directory, limit: MESSAGES_MAX });
      const last = messages.at(-1);
      return { turn: last && turnOf(last), mentions: messages.flatMap(mentionsIn) };
    },
    async offersBackground() {
      const shape = z.object({ backgroundSubagents: z.boolean() });
      return (await http.get(shape, "/experimental/capabilities")).backgroundSubagents;
    },
    async stop({ id, directory }) {
      await http.post(`/session/${id}/abort`, { directory });
    },
    async background({ id, directory }) {
      if ((await http.post(`/experimental/session/${id}/background`, { directory })).trim() === "true") return;
      throw new Refusal("opencode_not_blocking", "OpenCode found nothing to send to the background. Refresh the list.");
    },
  };
}

function turnOf({ info: { role, time, finish, error } }: Message): Turn {
  const at = time.created;
  if (role !== "assistant") return { state: "unclear", at };
  if (error?.name === "MessageAbortedError") return { state: "cancelled", at };
  if (error) return { state: "failed", at, error: error.data?.message ?? error.name };
  if (time.completed === undefined) return { state: "open", at };
  if (finish === "stop") return { state: "completed", at };
  if (finish === "length" || finish === "content-filter" || finish === "error") {
    return { state: "failed", at, error: `the model's reply ended with "${finish}"` };
  }
  return { state: "unclear", at };
}

function mentionsIn({ info, parts }: Message): Mention[] {
  return parts.flatMap((part): Mention[] => {
    if (part?.type === "tool") {
      const { metadata, time } = part.state;
      const state = stateOf(part);
      return state ? [{ source: "call", child: metadata.sessionId, state, at: time.end ?? time.start }] : [];
    }
    const notice = part && info.role === "user" ? handBackOf(part.text) : undefined;
    return notice ? [{ source: "notice", ...notice, at: info.time.created }] : [];
  });
}

function stateOf({ state }: z.infer<typeof Call>): Mention["state"] | undefined {
  if (state.metadata.background) return "background";
  if (state.status === "running") return "blocking";
  if (state.status === "error") return outcomeOfError(state.error);
  return handBackOf(state.output)?.state ?? "completed";
}

/** Only the opening tag counts: the rest is the child's own text, which could imitate another. */
function handBackOf(text: string): { child: string; state: Outcome } | undefined {
  const [, child, state] = /^<task id="([\w-]+)" state="(completed|error)"/.exec(text) ?? [];
  return child ? { child, state: state === "error" ? "failed" : "completed" } : undefined;
}
