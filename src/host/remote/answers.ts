// All that a host may say. None of it is trusted, so each message is checked and each size has a limit.
import { z } from "zod";
import { oneLine } from "../../base/text.ts";

const PATH_CHARS_MAX = 4096;
const TEXT_CHARS_MAX = 2 * 2 ** 20;
const IMAGE_CHARS_MAX = 8 * 2 ** 20;
export const TIPS_MAX = 5000;
const PORTS_MAX = 32;

/** A host has said something that no host program would. */
export class ProtocolError extends Error {}

/** Whether it names something below a folder, in only one way. */
export function isPlainPath(path: string): boolean {
  const isName = (name: string) => name !== "" && name !== "." && name !== "..";
  return path.length <= PATH_CHARS_MAX && !path.includes("\0") && path.split("/").every(isName);
}

const text = z.string().max(TEXT_CHARS_MAX);
const count = z.int().min(0);
const relativePath = z.string().refine(isPlainPath, "not a plain relative path");
const absolutePath = z.string().refine((path) => path === "/" || (path[0] === "/" && isPlainPath(path.slice(1))));
const tips = z.array(z.string().regex(/^[0-9a-f]{40,64}$/)).max(TIPS_MAX);
const nothing = z.null();

/** The last message of a channel on which something went wrong. Other codes might steer the daemon, so they are dropped. */
const refusal = z.object({
  kind: z.literal("refusal"),
  code: z.enum(["cannot_start", "path_moved", "host_refused"]).catch("host_refused"),
  message: text,
  batches: count.default(0),
});

export const offer = z.discriminatedUnion("kind", [
  refusal,
  z.object({ kind: z.literal("offer"), snapshots: tips, histories: z.record(z.string().max(100), tips) }),
]);

export const attached = z.discriminatedUnion("kind", [
  refusal,
  z.object({
    kind: z.literal("attached"),
    /** Where the mirror's files, its agents' temporary folders and the user's home are. */
    root: absolutePath,
    temps: absolutePath,
    userHome: absolutePath,
    /** Where the logins of that user really are. */
    secrets: z.array(absolutePath).max(10_000),
    platform: z.string().regex(/^\w{1,20}-\w{1,20}$/),
    isSetUp: z.boolean(),
    sandbox: z.object({ available: z.boolean(), advice: text, replacesTmp: z.boolean() }),
  }),
]);
export type Attached = Extract<z.infer<typeof attached>, { kind: "attached" }>;

export const callEvent = z.discriminatedUnion("kind", [
  refusal,
  z.object({
    kind: z.literal("result"),
    value: z.unknown(),
    /** So many batches of the host's changes must be saved before the result counts. */
    batches: count,
    /** What the call made that no batch can carry. */
    unsaved: z.array(z.tuple([relativePath, z.enum(["too large", "unreadable"])])).default([]),
  }),
  z.object({ kind: z.literal("output") }),
  z.object({ kind: z.literal("queued"), isQueued: z.boolean() }),
  z.object({
    kind: z.literal("ports"),
    ports: z.array(z.object({ port: z.int().min(1).max(65_535), url: z.string().max(100) })).max(PORTS_MAX),
  }),
]);
export type CallEvent = z.infer<typeof callEvent>;

export const results = {
  resolvePaths: z.object({ paths: z.array(z.object({ real: absolutePath, exists: z.boolean() })) }),
  read: z.object({
    text,
    images: z
      .array(z.object({ mediaType: z.string().regex(/^image\/\w{1,10}$/), base64: z.base64().max(IMAGE_CHARS_MAX) }))
      .max(1)
      .optional(),
  }),
  change: z.object({ summary: text, diff: text, hadContent: z.boolean() }),
  listFiles: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("file") }),
    z.object({ kind: z.literal("folder"), files: z.array(relativePath), unreadable: z.boolean() }),
  ]),
  search: z.object({ text: z.string(), cut: z.boolean(), unreadable: z.boolean() }),
  run: z.object({
    exitCode: z.int().nullable(),
    timedOut: z.boolean(),
    leftProcesses: z.literal(true).optional(),
    output: text,
  }),
  release: nothing,
  markSetUp: nothing,
};

export function checked<Value>(schema: z.ZodType<Value>, message: unknown): Value {
  const { data, error } = schema.safeParse(message);
  if (!error) return data;
  const [issue] = error.issues;
  throw new ProtocolError(oneLine(`it sent a bad ${issue?.path.join(".") || "message"} (${issue?.message})`, 200));
}

/** One part of a batch of changes. A file's content follows it in pieces, and a file without a mode is deleted. */
export const batchPart = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("file"), path: relativePath, mode: count.optional() }),
  /** `seen` is how many of the other side's batches had been written when this one was made. */
  z.object({ kind: z.literal("end"), seen: count.default(0) }),
]);

/** One of the files that are too large for a batch. Its content follows it in pieces. */
export const largePart = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("file"), path: relativePath, isFolder: z.boolean(), mode: count }),
  z.object({ kind: z.literal("end") }),
]);

export const piece = z.object({ isLast: z.boolean() });
