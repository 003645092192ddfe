import { z } from "zod";
import { Refusal } from "../base/refusal.ts";
import { MESSAGES_MAX, type Session, type Wait } from "./evidence.ts";
import type { Http } from "./http.ts";
import { messageOf, Stored, transcriptOf } from "./messages1.ts";
import { CHILDREN_MAX, Id, ignoreBadAnswer, listOf, optional, PARTS_MAX, type Server, Time } from "./server.ts";

const Listed = z
  .object({
    id: Id,
    parentID: z.string().optional(),
    title: z.string(),
    agent: z.string().default(""),
    directory: z.string().max(4096),
    cost: z.number().optional(),
    time: z.object({ created: Time.default(0), updated: Time }),
  })
  .transform(
    ({ id, parentID, title, agent, directory, cost, time }): Session => ({
      id,
      parent: parentID,
      title,
      type: agent,
      directory,
      createdAt: time.created,
      updatedAt: time.updated,
      usd: cost ?? null,
    }),
  );

const Status = z.record(Id, z.object({ type: z.string(), message: optional(z.string()), next: optional(Time) }));

const Asked = z.object({ sessionID: Id, tool: z.object({ messageID: Id }).optional() });
const Permission = Asked.extend({ permission: z.string(), patterns: z.array(z.string()) }).transform(
  ({ permission, patterns, ...asked }) => ({
    ...asked,
    wait: { kind: "permission", subject: `${permission} ${patterns.join(", ")}` } satisfies Wait,
  }),
);
const Question = Asked.extend({ questions: z.array(z.object({ question: z.string() })) }).transform(
  ({ questions, ...asked }) => ({
    ...asked,
    wait: { kind: "question", subject: questions.map(({ question }) => question).join(" ") } satisfies Wait,
  }),
);

export function openCode1(http: Http): Server {
  const read = ({ id, directory }: Session, before?: string) =>
    http.exchange(z.array(Stored).max(MESSAGES_MAX), `/session/${id}/message`, {
      directory,
      limit: MESSAGES_MAX,
      before,
    });
  return {
    list: (limit, directory) => http.get(listOf(Listed, limit), "/experimental/session", { limit, directory }),
    session: (id) => http.get(Listed, `/session/${id}`),
    children: (id) => http.get(listOf(Listed, CHILDREN_MAX), `/session/${id}/children`),
    isBusyByFolder: true,
    async busy(directory) {
      const status = await http.get(Status, "/session/status", { directory });
      return Object.keys(status).filter((id) => status[id]?.type !== "idle");
    },
    waits: (directory, busy) => waitsIn(http, directory, busy),
    transcript: async (session) => transcriptOf((await read(session)).body),
    async page(session, before) {
      const { body, headers } = await read(session, before);
      return { messages: body.map(messageOf), earlier: headers.get("x-next-cursor") ?? undefined };
    },
    async depth(directory) {
      return (await http.get(z.object({ subagent_depth: z.number().optional() }), "/config", { directory }))
        .subagent_depth;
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

async function waitsIn(http: Http, directory: string, busy: Session[]): Promise<Map<string, Wait>> {
  const [status, permissions, questions] = await Promise.all([
    http.get(Status, "/session/status", { directory }),
    http.get(listOf(Permission, PARTS_MAX), "/permission", { directory }).catch(ignoreBadAnswer),
    http.get(listOf(Question, PARTS_MAX), "/question", { directory }).catch(ignoreBadAnswer),
  ]);
  const requests = [...(permissions ?? []), ...(questions ?? [])];
  const waits = new Map<string, Wait>();
  for (const { id } of busy) {
    const { type, message = "", next } = status[id] ?? {};
    if (type === "retry") waits.set(id, { kind: "retry", subject: message, until: next });
    const request = requests.findLast((each) => each?.sessionID === id);
    if (!request) continue;
    // A request stays in the list after its turn is stopped, so it counts only while its reply is open.
    const path = request.tool && `/session/${id}/message/${request.tool.messageID}`;
    const reply = path ? await http.get(Stored, path, { directory }).catch(ignoreBadAnswer) : undefined;
    if (reply?.info.time.completed === undefined) waits.set(id, request.wait);
  }
  return waits;
}
