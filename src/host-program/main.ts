// The program that runs on a host. It speaks on its standard input and output, and ends, with all its commands, when
// the daemon's end is closed or falls silent.
import { Multiplexer } from "../host/remote/channels.ts";
import { Server } from "./server.ts";

const server = new Server(process.env as Record<string, string>);
const channels = new Multiplexer(process.stdin, process.stdout, (channel) => void server.serve(channel));
process.stdin.on("end", () => channels.end("the daemon has gone"));
for (const stream of [process.stdin, process.stdout]) stream.on("error", (error) => channels.end(error.message));
void channels.ended.then(() => server.ended()).finally(() => process.exit(0));
