// Each input of docs/guarantees.md at its limit and just past it, through the real command.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { endless, page, streamOf } from "../models/support.ts";
import { call, gate, parts, Scene } from "../support/scene.ts";

const MIB = 2 ** 20;
const hello = () => ({ text: "Hello." });
const refused = (words) => ({ stdout: "", stderr: expect.stringContaining(words) });
/** Many short lines with brackets in them cost more to handle than one long one. */
const filler = (length) => `${"<a (b\n".repeat(length / 6 + 1).slice(0, length - 1)}.`;
const padded = (start, length, end = "") => start + " ".repeat(length - start.length - end.length) + end;
const piped = (scene, length, ...args) => scene.spawn(args, { stdin: filler(length) }).done;

/** The stored results of a root that makes each call in a step of its own. */
async function resultsOf(calls, options) {
  const ROOT = [...calls.map((each) => ({ calls: [each] })), hello];
  await using scene = new Scene(parts({ ROOT, KID: hello }), { git: false, model: { context: 1e8 }, ...options });
  const { code, stdout } = await scene.coppice("run", "--json", "ROOT");
  expect(code).toBe(0);
  const bodies = stdout
    .trim()
    .split("\n")
    .flatMap((line) => JSON.parse(line).entry?.body ?? []);
  return bodies.filter(({ kind }) => kind === "result");
}
const errorsOf = (results) => results.map(({ isError, text }) => (isError ? text : null));

test("a prompt and a message from the user", async () => {
  await using scene = new Scene(hello, { git: false });
  expect(await piped(scene, 2_000_000, "run")).toMatchObject({ code: 0, stdout: "Hello.\n" });
  const [{ id }] = await scene.json("list");
  expect(await piped(scene, 2_000_000, "send", id)).toMatchObject({ code: 0 });
  expect(await piped(scene, 2_000_001, "run")).toMatchObject(refused("2000000"));
  expect(await piped(scene, 2_000_000, "send", id, "more")).toMatchObject(refused("2000000"));
});

test("a brief and a message from an agent", async () => {
  const brief = (length) => call("agent", { task: `KID${filler(length - 3)}`, name: "kid" });
  const message = (length) => call("agent_send", { to: "kid", text: filler(length) });
  const results = await resultsOf([brief(2_000_001), brief(2_000_000), message(2_000_001), message(2_000_000)]);
  const tooLong = expect.stringContaining("2000000");
  expect(errorsOf(results)).toEqual([tooLong, null, tooLong, null]);
});

test("a report", async () => {
  const report = (length) => ({
    calls: [call("agent_report", { verdict: "PASS", summary: filler(length), evidence: filler(length) })],
  });
  const script = parts({
    ROOT: [{ calls: [call("agent", { task: "KID", name: "kid" })] }, hello],
    KID: [report(1_000_001), report(1_000_000)],
  });
  await using scene = new Scene(script, { git: false, model: { context: 1e8 } });
  await scene.coppice("run", "ROOT");
  expect(scene.requestsOf("KID")[1].results[0]).toContain("1000000");
  expect((await scene.json("wait", "kid")).outcome.report.summary).toHaveLength(1_000_000);
});

test("unread mail", async () => {
  const held = gate();
  await using scene = new Scene(() => held.pass().then(() => ({ text: "<summary>More came.</summary>" })), {
    git: false,
  });
  const to = await scene.start("ROOT");
  await held.reached;
  for (let sent = 0; sent < 9999; sent += 99) {
    await Promise.all(Array.from({ length: 99 }, () => scene.client.call("send", { to, text: "More." })));
  }
  expect((await scene.coppice("send", to, "The last.")).code).toBe(0);
  expect(await scene.coppice("send", to, "Too many.")).toMatchObject(refused("10000"));
  held.open();
  expect((await scene.coppice("wait")).code).toBe(0);
});

test("a command, and its output", async () => {
  const bash = (command) => call("bash", { command });
  const commands = [
    padded("true", 120_000),
    padded("true", 120_001),
    ...[MIB, MIB + 1].map((bytes) => `yes | head -c ${bytes}`),
  ];
  const script = parts({ ROOT: [...commands.map((command) => ({ calls: [bash(command)] })), hello] });
  await using scene = new Scene(script, { git: false });
  const { stdout } = await scene.coppice("run", "--auto", "--json", "ROOT");
  const { results } = scene.model.requests.at(-1);
  expect(results[0]).not.toContain("120000");
  expect(results[1]).toContain("120000");
  expect(results[3].length).toBeLessThan(31_000);
  const { id } = JSON.parse(stdout.trim().split("\n").at(-1)).agent;
  expect((await scene.coppice("search", "1 bytes cut here")).stdout.split(`${id}#`)).toHaveLength(2);
});

test("a file", async () => {
  const files = { fits: `one${filler(16e6 - 3)}`, over: `one${filler(16e6 - 2)}` };
  const edit = (path) => call("edit", { path, old: "one", new: "two" });
  const results = await resultsOf([edit("fits"), edit("over"), call("read", { path: "over", offset: 2_600_000 })], {
    files,
  });
  expect(errorsOf(results)).toEqual([null, expect.stringContaining("over 16 MB"), null]);
});

test("a model's reply, and the daemon outlives what is past it", async () => {
  const reads = (count) => ({
    calls: Array.from({ length: count }, (_, index) => call("read", { path: "README.md", limit: index })),
  });
  const script = parts({
    LONG: { text: filler(4_000_000), chunks: 100 },
    MANY: [reads(2000), ({ results }) => ({ text: `${results.filter((text) => text.includes("hello")).length}` })],
    ONE_MORE_LETTER: { text: filler(4_000_001) },
    ONE_MORE_CALL: reads(2001),
    LINE: () => streamOf(endless("x")),
    PAGE: () => page("<html>\x1b[2J"),
  });
  await using scene = new Scene(script, { git: false, model: { context: 1e8 } });
  const { pid } = await scene.client.call("status", {});
  expect(await scene.coppice("run", "ONE_MORE_LETTER")).toMatchObject(refused("over 4 million characters"));
  expect(await scene.coppice("run", "ONE_MORE_CALL")).toMatchObject(refused("over 2000 tool calls"));
  expect(await scene.coppice("run", "LINE")).toMatchObject(refused("32 MB"));
  expect(await scene.coppice("run", "PAGE")).toMatchObject(refused("It sent: <html>␛[2J"));
  expect((await scene.coppice("run", "LONG")).stdout).toHaveLength(4_000_001);
  expect((await scene.coppice("run", "MANY")).stdout).toBe("2000\n");
  expect((await scene.client.call("status", {})).pid).toBe(pid);
});

test("a workflow's script", async () => {
  const start = `export const meta = { name: "w" }; let n = 0;\n${"n++;\n".repeat(90_000)}`;
  const files = { "fits.js": padded(start, 500_000, "return n"), "over.js": padded(start, 500_001, "return n") };
  await using scene = new Scene(hello, { git: false, files });
  expect(await scene.coppice("workflow", "run", "fits.js")).toMatchObject({ code: 0, stdout: "90000\n" });
  expect(await scene.coppice("workflow", "run", "over.js")).toMatchObject(refused("500000"));
});

test("a request, on the socket and over HTTP", async () => {
  await using scene = new Scene(hello, { git: false });
  const codeOf = (length) => scene.client.call("start", { prompt: "x".repeat(length) }).catch(({ code }) => code);
  expect([await codeOf(64e6 - 1000), await codeOf(64e6)]).toEqual(["bad_input", "too_large"]);

  const { origin, hash } = new URL((await scene.json("web")).url);
  const headers = { authorization: `Bearer ${hash.replace("#token=", "")}` };
  const post = async (body) => (await fetch(`${origin}/api/requests`, { method: "POST", headers, body })).status;
  expect(await post(padded("{", 64e6, "}"))).toBe(200);
  expect(await post(padded("{", 64e6 + 1, "}"))).toBe(413);
  expect(await post(`{"a":${"[".repeat(1e6)}${"]".repeat(1e6)}}`)).toBe(400);
});

test("settings and agent files", async () => {
  const type = (bytes) => padded(`---\ndescription: Big.\n---\n${filler(MIB - 100)}`, bytes);
  const files = { ".coppice/agents/fits.md": type(MIB), ".coppice/agents/over.md": type(MIB + 1) };
  await using scene = new Scene(hello, { files, model: { context: 1e8 } });
  expect((await scene.coppice("run", "--type", "fits", "Go.")).code).toBe(0);
  expect(await scene.coppice("run", "--type", "over", "Go.")).toMatchObject(refused("1 MiB"));

  const bash = Object.fromEntries(Array.from({ length: 40_000 }, (_, index) => [`tool${index} *`, "deny"]));
  const settings = JSON.stringify({ ...scene.settings, permission: { bash } });
  scene.write(join(scene.home, "config.json"), padded(settings, MIB));
  expect((await scene.coppice("run", "Go.")).code).toBe(0);
  scene.write(join(scene.home, "config.json"), padded(settings, MIB + 1));
  expect(await scene.coppice("run", "Go.")).toMatchObject(refused("1 MiB"));
});

test("instruction files", async () => {
  await using scene = new Scene(hello, { files: { "AGENTS.md": `${filler(199_990)}INSIDE${filler(100)}PAST` } });
  await scene.coppice("run", "Go.");
  expect(scene.model.requests[0].system.match(/INSIDE|PAST/g)).toEqual(["INSIDE"]);
});

test("images", async () => {
  await using scene = new Scene(hello, { git: false });
  const dot = Buffer.from("R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7", "base64");
  const run = (count, bytes) => {
    scene.write("dot.gif", Buffer.concat([dot], bytes));
    return scene.coppice("run", "Look.", ...Array(count).fill("--image=dot.gif"));
  };
  expect([(await run(20)).code, (await run(1, 50e6)).code]).toEqual([0, 0]);
  expect(await run(21)).toMatchObject(refused("20"));
  expect(await run(1, 50e6 + 1)).toMatchObject(refused("over 50 MB"));
});
