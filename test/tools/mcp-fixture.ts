// An MCP server for tests. Run as a program, it speaks over stdio and appends its pid to the file PID_LOG.
import { appendFileSync } from "node:fs";
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";
import { PNG } from "./workbench.ts";

export function fixtureServer() {
  const server = new McpServer({ name: "fixture", version: "1" });
  const say = (text) => ({ content: [{ type: "text", text }] });
  server.registerTool("echo", { inputSchema: z.object({ text: z.string() }) }, ({ text }) => say(text));
  server.registerTool("token", {}, () => say(process.env.TOKEN));
  server.registerTool("picture", {}, () => ({
    content: [PNG.toBase64(), "AAAA"].map((data) => ({ type: "image", mimeType: "image/png", data })),
  }));
  server.registerTool("hang", { inputSchema: z.object({ gate: z.string() }) }, async ({ gate }) => {
    await fetch(gate);
    await new Promise(() => undefined);
  });
  server.registerTool("die", {}, () => {
    console.error("out of cheese");
    process.exit(3);
  });
  for (const name of ["a.b", "a_b", "long".repeat(20)]) server.registerTool(name, {}, () => say(name));
  return server;
}

if (import.meta.main) {
  appendFileSync(process.env.PID_LOG, `${process.pid}\n`);
  console.log('starting\n{"level":"info"}');
  // Like many real servers, it does not end when its input does.
  setInterval(() => undefined, 1000);
  serveStdio(fixtureServer);
}
