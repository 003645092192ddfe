import type { Env } from "../../../base/env.ts";
import { command } from "../command.ts";

export const acp = command({
  name: "acp",
  usage: "",
  summary: "Serve an editor, such as Zed or a JetBrains IDE, as its agent",
  details: "The editor starts this itself, and speaks the Agent Client Protocol on standard input and output.",
  options: {},
  async run({ client }) {
    const { serveAcp } = await import("../../acp/server.ts");
    await serveAcp(client, process.env as Env);
  },
});
