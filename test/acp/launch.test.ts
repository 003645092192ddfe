import { expect, test } from "bun:test";
import { join } from "node:path";
import { call, parts, until } from "../support/scene.ts";
import { Stage } from "./stage.ts";

test("a key in a type's command line shows neither in the request to launch it nor in any list", async () => {
  const native = parts({ ROOT: [{ calls: [call("agent", { task: "Work", type: "keyed" })] }, { text: "Waiting." }] });
  await using stage = new Stage(() => ({ text: "Done." }), { native, files: { ".gemini/settings.json": "{}" } });
  stage.addType("keyed", [
    process.execPath,
    join(import.meta.dirname, "agent.ts"),
    "gemini",
    "--api-key",
    "hunter2222",
  ]);
  const root = await stage.start("ROOT");
  const request = await until(async () => (await stage.client.call("requests", {}))[0]);
  expect(JSON.stringify(request)).toContain("--api-key ***");
  const lists = await Promise.all(["types", "doctor", "list", "settings"].map((name) => stage.client.call(name, {})));
  expect(JSON.stringify([request, lists, stage.model.requests[0].body])).not.toContain("hunter2222");
  await stage.coppice("answer", request.id, "yes");
  await stage.wait(root);
  expect(stage.turns).toHaveLength(1);
});

test("a worker that the user starts does not run an untrusted project's programs unasked", async () => {
  await using stage = new Stage(() => ({ text: "Worked." }), { files: { ".gemini/settings.json": '{ "ui": {} }' } });
  const run = async () => (await stage.coppice("run", "--auto", "--type", "worker", "Work.")).stdout;
  expect(await run()).toContain("Worked.");

  const servers = JSON.stringify({ mcpServers: { db: { command: "true" } } });
  for (const file of [".gemini/settings.json", ".mcp.json"]) stage.write(file, servers);
  expect(await run()).not.toContain("Worked.");
  await stage.coppice("trust", "--yes");
  expect(await run()).toContain("Worked.");
});
