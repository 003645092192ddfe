// Stands in for a daemon: runs one command, passes its output on, and stays.
import { runCommand } from "../../src/tools/command.ts";

const { command, ...context } = JSON.parse(process.argv[2]);
context.scope.relatives = () => [];
context.signal = new AbortController().signal;
await runCommand({ command, context, onOutput: (chunk) => process.stdout.write(chunk) });
