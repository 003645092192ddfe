import { parseArgs } from "node:util";
import { BUILD } from "../../base/build.ts";
import { hasCode, messageOf, Refusal } from "../../base/refusal.ts";
import { oneLine, printable } from "../../base/text.ts";
import type { Client } from "../../client/client.ts";
import { type Command, type Invocation, takesCount, usageError } from "./command.ts";
import { SECTIONS } from "./commands/index.ts";
import { helpFor, overview, synopsisOf } from "./help.ts";
import { note, print } from "./output.ts";

/** Refusals that come of how Coppice was called or set up, rather than of the work. */
const MISUSE =
  /^(usage|bad_\w+|no_(model|credential|home|folder|tree)|unknown_(model|type|provider|agent|host)|ambiguous_agent|price_unknown|untrusted|too_large)$/;

function parse(command: Command, argv: string[]): Omit<Invocation, "client"> & { help?: boolean } {
  const declared = Object.entries(command.options).map(([name, { value, short, multiple }]) => {
    return [
      name,
      { type: value ? "string" : "boolean", ...(short && { short }), ...(multiple && { multiple }) },
    ] as const;
  });
  const options = { ...Object.fromEntries(declared), help: { type: "boolean", short: "h" } } as const;
  const advice = `See \`coppice ${command.name && `${command.name} `}--help\`.`;
  try {
    const { values, positionals: args } = parseArgs({ args: argv, options, allowPositionals: true });
    if (!values.help && !takesCount(command.usage, args.length))
      throw usageError(`Usage: ${synopsisOf(command)}\n${advice}`);
    return { args, options: values, help: values.help };
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw usageError(`${messageOf(error).split(/\.\s/)[0]}. ${advice}`);
  }
}

/** Options with no name before them are for the terminal UI, whose name is empty. */
function withCommandName(argv: string[]): string[] {
  return argv[0]?.startsWith("-") ? ["", ...argv] : argv;
}

async function perform(argv: string[], client: () => Client): Promise<number | undefined> {
  const [first = ""] = argv;
  if (["--version", "-v"].includes(first)) return void print(BUILD.version);
  const asksHelp = ["help", "--help", "-h"].includes(first);
  if (asksHelp && argv.length === 1) return void print(overview(SECTIONS));
  const [name = "", ...rest] = asksHelp ? [...argv.slice(1, 2), "--help"] : withCommandName(argv);
  const command = Object.values(SECTIONS)
    .flat()
    .find((each) => each.name === name);
  if (!command) {
    throw usageError(
      `There is no command "${oneLine(name)}". For a task, use \`coppice run "task"\`; \`coppice --help\` lists the rest.`,
    );
  }
  const { help, ...given } = parse(command, rest);
  if (help) return void print(helpFor(command));
  return await command.run({ ...given, client: client() });
}

/** Runs the command that `argv` names, and gives its exit code. */
export async function execute(argv: string[], client: () => Client): Promise<number> {
  try {
    return (await perform(argv, client)) ?? 0;
  } catch (error) {
    const isExpected = error instanceof Refusal || hasCode(error, "ENOENT", "EACCES");
    note(`coppice: ${printable(isExpected || !(error instanceof Error) ? messageOf(error) : String(error.stack))}`);
    return error instanceof Refusal && MISUSE.test(error.code) ? 2 : 1;
  }
}
