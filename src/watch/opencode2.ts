import { z } from "zod";
import { MESSAGES_MAX, type Mention, type Session, type Transcript, type Turn } from "./evidence.ts";
import type { Http } from "./http.ts";
import { Id, listOf, outcomeOfError, PARTS_MAX, type Server, Time } from "./server.ts";

const OUTCOMES = { succeeded: "completed", failed: "failed", interrupted: "cancelled" } as const;
const Ending = z.enum(["succeeded", "failed", "interrupted"]).transform((outcome) => OUTCOMES[outcome]);

const Failure = z.object({ message: z.string() });

const Listed = z
  .object({
    id: Id,
    parentID: z.string().optional(),
    title: z.string().default(""),
    agent: z.string().default(""),
    location: z.object({ directory: z.string().max(4096) }),
    cost: z.number().optional(),
    outcome: Ending.optional(),
    time: z.object({ updated: Time, busy: Time.default(0), idle: Time.default(0) }),
  })
  .transform(
    ({ id, parentID, title, agent, location, cost, outcome, time }): Session => ({
      id,
      parent: parentID,
      title,
      type: agent,
      directory: location.directory,
      updatedAt: Math.max(time.updated, time.busy, time.idle),
      usd: cost ?? null,
      // An outcome from before the last start belongs to an earlier turn.
      ended: outcome && time.idle >= time.busy ? { state: outcome, at: time.idle } : undefined,
    }),
  );

const Call = z.object({
  name: z.literal("subagent"),
  state: z.object({
    status: z.enum(["running", "completed", "error"]),
    input: z.object({ sessionID: Id.optional() }),
    metadata: z.object({ sessionID: Id.optional(), status: z.string().optional() }).default({}),
    error: Failure.optional(),
  }),
  time: z.object({ created: Time, completed: Time.optional() }),
});

const Notice = z.object({
  source: z.literal("subagent"),
  childID: Id,
  state: z.enum(["completed", "error", "cancelled"]),
});

const Message = z.object({
  type: z.string(),
  time: z.object({ created: Time }),
  outcome: Ending.optional(),
  error: Failure.optional(),
  metadata: z.unknown().optional(),
  content: listOf(Call, PARTS_MAX).optional(),
});
type Message = z.infer<typeof Message>;

export function openCode2(http: Http): Server {
  const data = async <T>(shape: z.ZodType<T>, path: string, query = {}) =>
    (await http.get(z.object({ data: shape }), path, query)).data;
  return {
    list: (limit, directory) => data(listOf(Listed, limit), "/api/session", { limit, directory, order: "desc" }),
    session: (id) => data(Listed, `/api/session/${id}`),
    isBusyByFolder: false,
    busy: async () => Object.keys(await data(z.record(Id, z.unknown()), "/api/session/active")),
    async transcript(session): Promise<Transcript> {
      const query = { limit: MESSAGES_MAX, order: "desc" };
      const path = `/api/session/${session.id}/message`;
      const messages = (await data(z.array(Message).max(MESSAGES_MAX), path, query)).reverse();
      return { turn: turnOf(session, messages), mentions: messages.flatMap(mentionsIn) };
    },
    async offersBackground() {
      // This generation has no flag for it, but describes its own endpoints.
      const { paths } = await http.get(z.object({ paths: z.record(z.string(), z.unknown()) }), "/openapi.json");
      return "/api/session/{sessionID}/background" in paths;
    },
    async stop({ id }) {
      await http.post(`/api/session/${id}/interrupt`);
    },
    async background({ id }) {
      await http.post(`/api/session/${id}/background`);
    },
  };
}

/** Every turn that ends writes an `idle` message. */
function turnOf(session: Session, messages: Message[]): Turn | undefined {
  const last = messages.findLast(({ type }) => type === "idle" || type === "assistant" || type === "user");
  if (!last) return undefined;
  const at = last.time.created;
  // A turn can be cut off before its first message, which leaves an earlier turn's ending last.
  if (!last.outcome || (!session.ended && at < session.updatedAt)) return { state: "open", at };
  return { state: last.outcome, at, error: last.error?.message ?? "" };
}

function mentionsIn({ type, time, metadata, content = [] }: Message): Mention[] {
  const notice = type === "synthetic" ? Notice.safeParse(metadata).data : undefined;
  if (!notice) return content.flatMap((call) => (call ? mentionOf(call) : []));
  const state = notice.state === "error" ? "failed" : notice.state;
  return [{ source: "notice", child: notice.childID, state, at: time.created }];
}

function mentionOf({ state: call, time }: z.infer<typeof Call>): Mention[] {
  const child = call.metadata.sessionID ?? call.input.sessionID;
  const state = stateOf(call);
  return state ? [{ source: "call", child, state, at: time.completed ?? time.created }] : [];
}

function stateOf({ status, metadata, error }: z.infer<typeof Call>["state"]): Mention["state"] | undefined {
  if (status === "running") return "blocking";
  if (status === "error") return outcomeOfError(error?.message ?? "");
  return metadata.status === "completed" ? "completed" : "background";
}
