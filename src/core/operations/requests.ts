import { z } from "zod";
import type { Tx } from "../store/tables.ts";
import { answerRequest } from "../tree/requests.ts";
import * as field from "./fields.ts";
import { operation } from "./operation.ts";
import { waitingRequests } from "./streams.ts";

export const requests = operation({
  summary: "List all that waits for a person, oldest first.",
  input: z.strictObject({}),
  query: true,
  run: (context) => waitingRequests(context),
});

export const answer = operation({
  summary:
    "Answer a request: a permission with once, always (for the rest of its tree) or no; a question with text or no.",
  input: z.strictObject({
    request: field.word,
    answer: z.discriminatedUnion("kind", [
      z.strictObject({ kind: z.literal("once") }),
      z.strictObject({ kind: z.literal("always") }),
      z.strictObject({ kind: z.literal("no"), reason: field.text.optional() }),
      z.strictObject({ kind: z.literal("text"), text: field.text }),
    ]),
  }),
  run: (_, input) => (tx: Tx) => ({ answered: answerRequest(tx, input.request, input.answer).map(({ id }) => id) }),
});
