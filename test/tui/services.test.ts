import { expect } from "bun:test";
import { call, parts, Scene } from "../support/scene.ts";
import { openTerminal, test } from "./terminal.ts";

const SERVER = `require("http").createServer((_, reply) => reply.end(Buffer.alloc(2e7))).listen(0, "127.0.0.1"); console.log("Listening.")`;

test("a service's link is shown after the turn, with its log and a way to stop it", async () => {
  const script = parts({
    Serve: [{ calls: [call("bash", { command: "node server.cjs", background: "service" })] }, { text: "It is up." }],
  });
  await using scene = new Scene(script, { files: { "server.cjs": SERVER } });
  await using terminal = await openTerminal(scene, ["--auto"]);
  terminal.send("Serve");
  const screen = await terminal.shows("It is up.", /http:\S+ · node server.cjs +\/services/);
  const [, url] = /(http:\S+) · node/.exec(screen);
  expect((await (await fetch(url)).bytes()).length).toBe(2e7);

  const pick = async (...keys) => {
    terminal.send("/services");
    await terminal.shows("Services", "enter confirm");
    terminal.press("Enter");
    await terminal.shows("See its log");
    terminal.press(...keys);
  };
  await pick("Enter");
  await terminal.shows("Listening.");
  terminal.press("Escape");
  await terminal.shows("It is up.");
  await pick("Down", "Enter");
  await terminal.shows("Stopped node server.cjs.");
  await terminal.lacks("/services");
});
