import { z } from "zod";
import { MESSAGES_MAX, type Session, type Wait } from "./evidence.ts";
import type { Http } from "./http.ts";
import { Ending, messageOf, Stored, transcriptOf } from "./messages2.ts";
import { CHILDREN_MAX, Id, ignoreBadAnswer, listOf, optional, PARTS_MAX, type Server, Time } from "./server.ts";

const Listed = z
  .object({
    id: Id,
    parentID: z.string().optional(),
    title: z.string().default(""),
    agent: z.string().default(""),
    location: z.object({ directory: z.string().max(4096) }),
    cost: z.number().optional(),
    outcome: Ending.optional(),
    time: z.object({ created: Time.default(0), updated: Time, busy: Time.default(0), idle: Time.default(0) }),
  })
  .transform(
    ({ id, parentID, title, agent, location, cost, outcome, time }): Session => ({
      id,
      parent: parentID,
      title,
      type: agent,
      directory: location.directory,
      createdAt: time.created,
      updatedAt: Math.max(time.updated, time.busy, time.idle),
      startedAt: time.busy,
      usd: cost ?? null,
      // An outcome from before the last start belongs to an earlier turn.
      ended: outcome && time.idle >= time.busy ? { state: outcome, at: time.idle } : undefined,
    }),
  );

const Permission = z
  .object({ sessionID: Id, action: z.string(), resources: z.array(z.string()) })
  .transform(({ sessionID, action, resources }): [string, Wait] => [
    sessionID,
    { kind: "permission", subject: `${action} ${resources.join(", ")}` },
  ]);

const Form = z
  .object({ sessionID: Id, title: z.string(), fields: z.array(z.object({ description: optional(z.string()) })) })
  .transform(({ sessionID, title, fields }): [string, Wait] => [
    sessionID,
    { kind: "question", subject: fields.flatMap(({ description }) => description ?? []).join(" ") || title },
  ]);

/** The files of settings, from the weakest to the strongest. */
const Settings = listOf(
  z.object({ info: z.object({ experimental: z.object({ subagent_depth: z.number() }) }) }),
  PARTS_MAX,
);

async function dataOf<T>(http: Http, shape: z.ZodType<T>, path: string, query = {}): Promise<T> {
  return (await http.get(z.object({ data: shape }), path, query)).data;
}

export function openCode2(http: Http): Server {
  async function read({ id }: Session, cursor?: string) {
    const shape = z.object({
      data: z.array(Stored).max(MESSAGES_MAX),
      cursor: optional(z.object({ next: z.string() })),
    });
    const query = { limit: MESSAGES_MAX, cursor, order: cursor ? undefined : "desc" };
    const answer = await http.get(shape, `/api/session/${id}/message`, query);
    return {
      stored: answer.data.reverse(),
      earlier: answer.data.length === MESSAGES_MAX ? answer.cursor?.next : undefined,
    };
  }
  const list = (limit: number, query: object) =>
    dataOf(http, listOf(Listed, limit), "/api/session", { limit, order: "desc", ...query });
  return {
    list: (limit, directory) => list(limit, { directory }),
    session: (id) => dataOf(http, Listed, `/api/session/${id}`),
    children: (parentID) => list(CHILDREN_MAX, { parentID }),
    isBusyByFolder: false,
    busy: async () => Object.keys(await dataOf(http, z.record(Id, z.unknown()), "/api/session/active")),
    waits: (directory, busy) => waitsIn(http, directory, busy),
    transcript: async (session) => transcriptOf(session, (await read(session)).stored),
    async page(session, before) {
      const { stored, earlier } = await read(session, before);
      return { messages: stored.map(messageOf), earlier };
    },
    async depth(directory) {
      const files = await http.get(Settings, "/api/config", { "location[directory]": directory });
      return files.findLast((file) => file !== null)?.info.experimental.subagent_depth;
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

async function waitsIn(http: Http, directory: string, busy: Session[]): Promise<Map<string, Wait>> {
  const requests = (shape: z.ZodType<[string, Wait]>, path: string) =>
    dataOf(http, listOf(shape, PARTS_MAX), path, { "location[directory]": directory }).catch(ignoreBadAnswer);
  const asked = await Promise.all([requests(Permission, "/api/permission/request"), requests(Form, "/api/form")]);
  const waits = new Map(asked.flat().flatMap((request) => (request ? [request] : [])));
  // Only a conversation's open reply tells of a retry.
  for (const { id } of busy.filter((session) => !waits.has(session.id))) {
    const query = { limit: 1, order: "desc", type: "assistant" };
    const [reply] =
      (await dataOf(http, z.array(Stored), `/api/session/${id}/message`, query).catch(ignoreBadAnswer)) ?? [];
    const retry = reply?.time.completed === undefined && reply?.retry;
    if (retry) waits.set(id, { kind: "retry", subject: retry.error.message, until: retry.at });
  }
  return waits;
}
