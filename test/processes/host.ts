// Stands in for a daemon: runs one command, passes its output on, and stays.
import { LocalHost } from "../../src/host/local/host.ts";
import { runCommand } from "../../src/tools/command.ts";

const { command, ...context } = JSON.parse(process.argv[2]);
context.scope.relatives = () => [];
context.host = new LocalHost();
context.signal = new AbortController().signal;
await runCommand({ command, context, onOutput: (chunk) => process.stdout.write(chunk) });
