import { z } from "zod";
import { BUILD } from "../../base/build.ts";
import type { Api } from "../dispatch.ts";

const json = (schema: object) => ({ "application/json": { schema } });

const ANSWER = { description: "The operation's answer.", content: json({}) };
const EVENTS = {
  description:
    "Server-sent events, each with JSON data. The last is named `end`, or `error` with a `code` and a `message`.",
  content: { "text/event-stream": { schema: { type: "string" } } },
};
const Refused = z.object({ error: z.object({ code: z.string(), message: z.string() }) });

function schemaOf(type: z.ZodType): object {
  const { $schema, ...schema } = z.toJSONSchema(type, { io: "input", unrepresentable: "any" });
  return schema;
}

/** The OpenAPI document of the operations. */
export function describeApi(api: Api): object {
  const paths = Object.entries(api).map(([name, definition]) => {
    const isStream = "stream" in definition;
    const post = {
      operationId: name,
      summary: definition.summary,
      tags: [isStream ? "streams" : definition.query ? "queries" : "actions"],
      requestBody: { content: json(schemaOf(definition.input)) },
      responses: { 200: isStream ? EVENTS : ANSWER, default: { $ref: "#/components/responses/refusal" } },
    };
    return [`/api/${name}`, { post }];
  });
  return {
    openapi: "3.1.0",
    info: { title: "Coppice", version: BUILD.version },
    security: [{ token: [] }],
    paths: Object.fromEntries(paths),
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      responses: {
        refusal: { description: "The message gives the cause and the next step.", content: json(schemaOf(Refused)) },
      },
    },
  };
}
