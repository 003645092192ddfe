import { formatTokens } from "../../../base/format.ts";
import { oneLine, printable } from "../../../base/text.ts";
import type { AnswerOf, Calls } from "../../../client/api.ts";
import { followSignIn } from "../browser.ts";
import { signInToChatgpt, signOutOfChatgpt } from "../chatgpt.ts";
import { command, json, usageError } from "../command.ts";
import { askLine, askYesNo, hasTerminal, readPiped } from "../input.ts";
import { indent, note, paintFor, print, report, STDOUT, table } from "../output.ts";

export const models = command({
  name: "models",
  usage: "[FILTER]",
  summary: "List the models that you can use",
  options: {
    all: { short: "a", help: "Those that lack a key too" },
    use: { value: "MODEL", help: "Make this one the default" },
    json,
  },
  async run({ args: [filter = ""], options, client }) {
    if (options.use)
      return report(
        options.json,
        await client.call("useModel", { model: options.use }),
        ({ model }) => `New trees use ${model}.`,
      );
    const { model, problem, models: all } = await client.call("models", { all: options.all });
    const shown = all.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase()));
    if (problem) note(printable(problem));
    const rows = shown.map(({ name, contextTokens, price, available }) => [
      `${name === model ? "*" : " "} ${oneLine(name, 200)}`,
      formatTokens(contextTokens),
      price ? `$${price.input} / $${price.output}` : "unknown",
      available ? "" : "no key",
    ]);
    return report(options.json, shown, () =>
      rows.length > 0
        ? table([["  MODEL", "CONTEXT", "PER MILLION IN / OUT"], ...rows]).join("\n")
        : "No models match.",
    );
  },
});

export const login = command({
  name: "login",
  usage: "[PROVIDER]",
  summary: "Store a provider's API key",
  details:
    "It asks for the key, or reads it from a pipe, and keeps it in COPPICE_HOME/auth.json, which only you can read. `coppice login chatgpt` signs in to a ChatGPT plan, in a browser.",
  options: {
    mcp: { value: "SERVER", help: "Sign in to a remote MCP server instead, in a browser" },
    remove: { help: "Forget the key" },
    yes: { short: "y", help: "For chatgpt: agree to use in the background without being asked" },
    "new-account": { help: "For chatgpt: sign in to another account or workspace than the last" },
  },
  async run({ args, options, client }) {
    if (options.mcp) return void (await (options.remove ? signOutOfServer : signInToServer)(client, options.mcp));
    const asks = hasTerminal();
    if (!args[0])
      note(`Providers: ${(await client.call("models", {})).providers.map(({ id }) => id).join(", ")}, chatgpt`);
    const provider = args[0] ?? (asks ? (await askLine("Provider: "))?.trim() : undefined);
    if (!provider) throw usageError("Name one: `coppice login anthropic`.");
    if (provider.toLowerCase() === "chatgpt") {
      if (options.remove) return void (await signOutOfChatgpt(client));
      return signInToChatgpt(client, { yes: options.yes, newAccount: options["new-account"] });
    }
    if (options.remove) {
      const { changed } = await client.call("login", { provider });
      return void print(changed ? "The key is forgotten." : "No key was stored.");
    }
    const key = (await readPiped({ optional: false })) || (asks && (await askLine("API key: ", { secret: true })));
    if (!key) throw usageError(`No key was given. Pipe one in: \`echo KEY | coppice login ${oneLine(provider)}\`.`);
    print(`Stored the key for ${(await client.call("login", { provider, key })).provider}.`);
  },
});

async function signInToServer(calls: Calls, server: string): Promise<void> {
  await followSignIn(calls.stream("mcpLogin", { server }));
  print(`Signed in to ${oneLine(server)}. Agents have its tools from your next message on.`);
}

async function signOutOfServer(calls: Calls, server: string): Promise<void> {
  const { changed } = await calls.call("mcpLogout", { server });
  print(changed ? "The tokens are forgotten." : "No tokens were stored.");
}

export const types = command({
  name: "types",
  usage: "[FILTER]",
  summary: "List the agent types, with their sources and problems",
  options: { json },
  async run({ args: [filter = ""], options, client }) {
    const found = (await client.call("types", {})).filter(({ name }) =>
      name.toLowerCase().includes(filter.toLowerCase()),
    );
    const paint = paintFor(STDOUT);
    const described = found.map(({ name, description, source, tools, disallowedTools, problems }) => {
      const but = disallowedTools.length > 0 ? ` but ${oneLine(disallowedTools.join(", "), 400)}` : "";
      const lines = [
        oneLine(description, 160),
        paint("dim", `Tools: ${oneLine(tools.join(", "), 400).replace(/^\*$/, "all") || "none"}${but}`),
      ];
      lines.push(...problems.map((problem) => paint("attention", `! ${printable(problem)}`)));
      return `${paint("bold", oneLine(name))} ${paint("dim", printable(source))}\n${indent(lines.filter(Boolean).join("\n"))}`;
    });
    return report(options.json, found, () => described.join("\n") || "No types match.");
  },
});

export const trust = command({
  name: "trust",
  usage: "",
  summary: "Let this project's own settings start programs and loosen rules",
  details:
    "It shows what they would do, and on a terminal asks first. When that changes, they are ignored until you trust them again.",
  options: { yes: { short: "y", help: "Do not ask" }, revoke: { help: "Stop trusting them" } },
  async run({ options, client }) {
    if (options.revoke)
      return void print(`${printable((await client.call("trust", {})).project)} is no longer trusted.`);
    const { project, wants, hash, trusted } = await client.call("trustWanted", {});
    if (wants.length === 0) return void print("This project's settings ask for nothing that needs trust.");
    print(`The settings of ${printable(project)}:\n${indent(printable(wants.join("\n")))}`);
    if (trusted) return void print("They are trusted already.");
    if (!options.yes && hasTerminal() && !(await askYesNo("Trust them?"))) return 1;
    await client.call("trust", { hash });
    print("Trusted.");
  },
});

const MARKS = { ok: ["good", "✓"], warning: ["attention", "!"], error: ["bad", "✗"] } as const;

const STATUS_WORDS = { used: "In part", untrusted: "Awaiting trust", unused: "Not used" };

/** A line for each thing that needs attention, then the names of the rest. */
function itemLines(items: NonNullable<AnswerOf<"doctor">[number]["items"]>): string[] {
  const troubled = items.flatMap(({ name, source, status, why }) =>
    why ? `${STATUS_WORDS[status]}: ${name} (${source}): ${why}.` : [],
  );
  const names = items.flatMap(({ name, why }) => (why ? [] : name)).join(", ");
  return [...troubled, ...(names ? [Bun.wrapAnsi(`Used: ${names}`, 100)] : [])];
}

export const doctor = command({
  name: "doctor",
  usage: "",
  summary: "Check the set-up, and say how to mend it",
  options: {
    live: { help: "Also make two real requests, to try the model's tool calls, reasoning and cache" },
    model: { value: "MODEL", help: "The model to try, in place of the default" },
    json,
  },
  async run({ options, client }) {
    const { live, model } = options;
    if (model && !live) throw usageError("--model goes with --live.");
    const checks = await client.call("doctor", {});
    if (live) checks.push(...(await client.call("probe", { model })));
    const paint = paintFor(STDOUT);
    const lines = checks.map(({ name, level, detail, items = [] }) => {
      const [tone, mark] = MARKS[level];
      return `${paint(tone, mark)} ${`${name} `.padEnd(13)}${indent(printable([detail, ...itemLines(items)].join("\n")), " ".repeat(15)).trimStart()}`;
    });
    report(options.json, checks, () => lines.join("\n"));
    return checks.some(({ level }) => level === "error") ? 1 : 0;
  },
});
