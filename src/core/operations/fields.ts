// Inputs that several operations take, each with its limit.

import { z } from "zod";
import { jsonSchema } from "../../base/json-schema.ts";
import { EFFORTS } from "../../base/message.ts";

export const TEXT_CHARS_MAX = 2_000_000;
const IMAGES_MAX = 20;
const IMAGE_BASE64_MAX = 7_000_000;

export const text = z
  .string()
  .max(TEXT_CHARS_MAX)
  .refine((value) => value.trim() !== "", "It is empty");
export const word = z.string().trim().min(1).max(200);
export const path = z.string().min(1).max(4096);
/** An agent's id or name. */
export const address = word;
export const folder = path.optional().describe("By default, the client's");
export const effort = z.enum(EFFORTS);
export const flag = z.boolean().optional();

export const budget = z.strictObject({
  usd: z.number().positive().optional(),
  tokens: z.number().positive().optional(),
  minutes: z.number().positive().optional(),
});

export const images = z
  .array(
    z.strictObject({
      mediaType: z.string().regex(/^image\/(png|jpeg|gif|webp)$/),
      base64: z.base64().max(IMAGE_BASE64_MAX),
    }),
  )
  .max(IMAGES_MAX);

export const answerSchema = jsonSchema
  .optional()
  .describe("A JSON Schema. The outcome's text is then JSON that matches it, or the run fails");

/** How the user wants a tree's requests treated until they next speak to it. */
export const approvalMode = {
  auto: flag.describe("Approve what a rule says to ask about"),
  unattended: flag.describe("Deny requests at once, since nobody can answer"),
};
