import * as z from "zod/mini";
import { lazy } from "../base/lazy.ts";
import { EFFORTS } from "../base/message.ts";
import { suggest } from "../base/near.ts";
import type { Limits } from "../base/profile.ts";
import { isRecord } from "../base/record.ts";
import type { Fields } from "./json.ts";
import { ACTIONS } from "./rules.ts";

export const DEFAULT_LIMITS: Limits = { depth: 3, children: 16, agents: 200, steps: 1000, requests: 16, workers: 6 };

function key<T extends z.ZodMiniType>(schema: T, description: string) {
  return z.optional(schema).check(z.describe(description));
}

const text = () => z.string().check(z.trim(), z.minLength(1, "must not be empty"));
const texts = () => z.record(z.string(), z.string());
const count = (least = 1) => z.int().check(z.minimum(least, `must be at least ${least}`));

/** One of `words`, in any letter case. */
function keyword<const Word extends string>(words: readonly Word[]) {
  const lower = z.transform((value) => (typeof value === "string" ? value.trim().toLowerCase() : value));
  return z.pipe(lower, z.enum(words));
}

function providerSchema() {
  const usd = (description: string) => z.number().check(z.minimum(0, "must not be negative"), z.describe(description));
  const price = z.strictObject({
    input: usd("For input tokens."),
    output: usd("For output tokens."),
    cacheRead: z.optional(usd("For tokens read from the cache.")),
    cacheWrite: z.optional(usd("For tokens written to the cache.")),
  });
  const model = z.strictObject({
    context: key(count(), "The context window, in tokens."),
    output: key(count(), "The longest reply, in tokens."),
    reasoning: key(z.boolean(), "Whether the model takes a reasoning effort."),
    images: key(z.boolean(), "Whether the model reads images."),
    price: key(price, "US dollars for a million tokens."),
  });
  const url = text().check(z.regex(/^https?:\/\/\S+$/i, "must be a URL that starts with http:// or https://"));
  return z.strictObject({
    api: key(keyword(["openai-chat", "openai-responses", "anthropic"]), "The wire format that the provider speaks."),
    baseUrl: key(url, "Where requests go, such as http://127.0.0.1:8080/v1."),
    apiKey: key(z.string().check(z.trim()), "The API key. `apiKeyEnv` or `coppice login` keeps it out of this file."),
    apiKeyEnv: key(text(), "The environment variable that holds the API key."),
    headers: key(texts(), "HTTP headers to add to each request."),
    silenceSeconds: key(
      count().check(z.maximum(86_400, "must be at most 86400")),
      "How long a reply may be silent before it is tried again. By default, 300.",
    ),
    models: key(z.record(z.string(), model), "The provider's models, by id."),
  });
}

function serverShape() {
  return {
    type: key(keyword(["stdio", "http", "streamable-http", "sse"]), "The transport. By default, stdio or http."),
    command: key(text(), "The program to start."),
    args: key(z.array(z.string()), "The program's arguments."),
    env: key(texts(), "Variables to add to the program's environment."),
    cwd: key(text(), "The program's working folder. By default, the project."),
    url: key(text(), "The address of a remote server."),
    headers: key(texts(), "HTTP headers for a remote server."),
    disabled: key(z.boolean(), "Keeps the server off."),
  };
}

function kubernetesSchema() {
  const amounts = z.record(z.string(), z.union([text(), z.number()], 'must be an amount, such as "500m" or "2Gi"'));
  const resources = z.strictObject({
    requests: key(amounts, "What a pod is sure to get. By default, 500m of cpu and 1Gi of memory."),
    limits: key(amounts, "What a pod may use at most. By default, 4 of cpu and 8Gi of memory."),
  });
  const label = text().check(z.regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/, "must be lower-case letters, digits and -"));
  return z.strictObject({
    image: text().check(z.describe("The pods' image. It needs glibc, bash, git and tar.")),
    context: key(text(), "The context in your kubeconfig. By default, the current one."),
    namespace: key(label, "The pods' namespace. By default, the context's."),
    resources: key(resources, "The requests and limits of each pod."),
    deadlineMinutes: key(count(), "How long a pod may last. Its agent then gets a new one. By default, 720."),
    template: key(z.record(z.string(), z.unknown()), "A pod's `metadata` and `spec`, to which Coppice adds its own."),
  });
}

function hostsSchema() {
  const destination = text().check(
    z.regex(/^[^-\s]\S*$/, "must be one word, such as me@box or a Host of ~/.ssh/config"),
  );
  const variable = text().check(z.regex(/^[A-Za-z_]\w*$/, "must be the name of a variable"));
  const host = z
    .strictObject({
      description: key(text(), "What the host is good for. Models are told this."),
      kubernetes: key(kubernetesSchema(), "A cluster, on which each working agent gets a pod."),
      ssh: key(destination, "A machine, as you would name it to `ssh`."),
      secrets: key(z.array(variable), "Secret variables that commands there get. Provider keys never go."),
      envFiles: key(
        z.array(text()),
        "The `.env` files that are copied there, as paths or globs from the project's top.",
      ),
    })
    .check(z.refine(({ kubernetes, ssh }) => !kubernetes !== !ssh, "must have either kubernetes or ssh"));
  const name = z.string().check(z.regex(/^(?!local$)[a-z0-9]([a-z0-9_-]{0,38}[a-z0-9])?$/));
  return z.record(name, host, {
    error: ({ code }) =>
      code === "invalid_key"
        ? "must be named with up to 40 lower-case letters, digits, - and _, and not local"
        : undefined,
  });
}

function commonSchema() {
  const action = z.enum(ACTIONS);
  const rules = z.union([
    action,
    z.record(z.string(), z.union([action, z.record(z.string(), action)])),
    z.array(texts()),
  ]);
  const limit = (name: keyof Limits, description: string, least = 1) =>
    key(count(least), `${description} By default, ${DEFAULT_LIMITS[name]}.`);
  const limits = z.strictObject({
    depth: limit("depth", "Levels of agents below the root.", 0),
    children: limit("children", "Unfinished delegations of one agent."),
    agents: limit("agents", "Agents started in a tree since the user last spoke to it."),
    steps: limit("steps", "Model calls of one agent since the user last spoke to its tree."),
    requests: limit(
      "requests",
      "Model calls in flight for one provider; the rest queue. A tree that is crowded out may add one in eight.",
    ),
    workers: limit("workers", "Processes of other vendors' agents alive at once; the rest queue."),
  });
  return z.strictObject({
    $schema: key(z.string(), "The JSON Schema of this file, for editors."),
    model: key(text(), "The model for new trees, as provider/model."),
    effort: key(keyword(EFFORTS), "How much the model reasons."),
    providers: key(z.record(z.string(), providerSchema()), "Your own providers, and changes to known ones, by name."),
    limits: key(limits, "Bounds on the size of a tree."),
    permission: key(rules, "Rules: allow, ask or deny, by tool and then by pattern. The last match wins."),
    permissions: key(rules, "The same as `permission`, and read after it."),
    sandbox: key(z.boolean(), "Whether commands run in a sandbox. By default, true."),
    setup: key(text(), "A command to run in each new worktree."),
  });
}

/** Few files have the settings that this adds, and building their schemas would delay every start. */
function settingsSchema() {
  return z.extend(commonSettings(), {
    hosts: key(hostsSchema(), "Other machines on which agents may work, by name."),
    childHost: key(
      text(),
      "The host of children that get a worktree and are given no host. By default, their parent's.",
    ),
    hooks: key(z.record(z.string(), z.array(z.unknown())), "Hooks in Claude Code's format, by event."),
    mcpServers: key(z.record(z.string(), z.strictObject(serverShape())), "MCP servers, by name."),
  });
}

export type ProviderSettings = z.infer<ReturnType<typeof providerSchema>>;
export type HostSettings = z.infer<ReturnType<typeof hostsSchema>>[string];
export type SettingsFields = z.infer<ReturnType<typeof settingsSchema>>;
export type ServerEntry = NonNullable<SettingsFields["mcpServers"]>[string];
export type Checked<T> = { value: T; problem?: undefined } | { value?: undefined; problem: string };

const commonSettings = lazy(commonSchema);
const wholeSchema = lazy(settingsSchema);
const serverSchema = lazy(() => z.object(serverShape()));

export function settingsJsonSchema(): Fields {
  return { ...z.toJSONSchema(wholeSchema(), { io: "input" }), title: "Coppice settings", allowTrailingCommas: true };
}

export function checkSettings(fields: Fields): Checked<SettingsFields> {
  const isCommon = Object.keys(fields).every((name) => Object.hasOwn(commonSettings().shape, name));
  return check<SettingsFields>(isCommon ? commonSettings() : wholeSchema(), fields);
}

/** For `.mcp.json`, in which other tools keep keys of their own. */
export function checkServer(entry: unknown): Checked<ServerEntry> {
  return check(serverSchema(), entry);
}

const KINDS: Record<string, string> = {
  string: "text in quotes",
  int: "a whole number",
  number: "a number, without quotes",
  boolean: "true or false, without quotes",
  array: "a list in [ ]",
};

export function check<T>(schema: z.ZodMiniType<T>, value: unknown): Checked<T> {
  const result = schema.safeParse(value);
  if (result.success) return { value: result.data };
  const problems = result.error.issues.slice(0, 5).map((issue) => {
    const name = issue.path.join(".") || "the entry";
    switch (issue.code) {
      case "unrecognized_keys": {
        const [stray = ""] = issue.keys;
        return `${[...issue.path, stray].join(".")} is not a setting; ${suggest(stray, keysAt(issue.path))}`;
      }
      case "invalid_type":
        return `${name} must be ${KINDS[issue.expected] ?? "an object in { }"}`;
      case "invalid_value":
        return `${name} must be one of ${issue.values.join(", ")}`;
      default:
        return `${name} ${issue.message}`;
    }
  });
  return { problem: problems.join("; ") };
}

function keysAt(path: PropertyKey[]): string[] {
  const child = (node: unknown, name: string) => (isRecord(node) ? node[name] : undefined);
  const node = path.reduce<unknown>(
    (parent, name) => child(child(parent, "properties"), String(name)) ?? child(parent, "additionalProperties"),
    settingsJsonSchema(),
  );
  return Object.keys(child(node, "properties") ?? {});
}
