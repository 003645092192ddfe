// What a day's work needs beside messages: commands, images, plans, going back, figures and notifications.

import { expect } from "bun:test";
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Client } from "../../src/client/client.ts";
import { imagePathsIn } from "../../src/fronts/tui/attachments.ts";
import { homePrefix, MARK_VARIABLE } from "../../src/host/local/processes/marks.ts";
import { call, gate, isAlive, parts, ROOT, Scene, until } from "../support/scene.ts";
import { openTerminal, test } from "./terminal.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

const count = ({ replies }) => ({ text: `Answer ${replies + 1}.` });
const said = (scene) => scene.model.requests.at(-1).prompts.filter((text) => !text.startsWith("<coppice:"));

test("a command of the user's is shown at once, wakes no one, and is read with the next message", async () => {
  await using scene = new Scene(count);
  await using terminal = await openTerminal(scene, [], { env: { OPENAI_API_KEY: "sk-not-for-commands" } });

  terminal.send("!cat README.md; echo key=$OPENAI_API_KEY.; exit 3");
  await terminal.shows("(exit code 3)", "│ hello", "│ key=.");
  terminal.send("!echo $$ > pid; printf '1%%\\rbegun'; exec sleep 600");
  const pid = Number(await until(() => existsSync(join(scene.project, "pid")) && scene.read("pid")));
  await terminal.shows(/^ {2}begun$/m);
  terminal.press("Escape");
  await terminal.shows("(ended early)", /│ .*begun/);
  expect(isAlive(pid)).toBe(false);
  expect(scene.model.requests).toEqual([]);

  terminal.send("Please explain that");
  await terminal.shows("Answer 1.", "── explain that ─");
  expect(scene.model.requests[0].prompts[0]).toContain("It exited with code 3, and printed:\nhello");
  expect(terminal.text().match(/│ hello/g)).toHaveLength(1);
});

test("a program that an agent started cannot run a command as the user", async () => {
  await using scene = new Scene(count);
  const { agent } = await scene.client.call("open", {});
  const env = { ...scene.env, [MARK_VARIABLE]: homePrefix(scene.home) };
  using program = new Client({ folder: scene.project, env, root: ROOT });

  const events = Array.fromAsync(program.stream("runCommand", { target: agent.id, command: "touch made" }));

  await expect(events).rejects.toMatchObject({ code: "not_a_person" });
  expect(existsSync(join(scene.project, "made"))).toBe(false);
});

test("a dropped image is attached, unless its label is deleted or the text is a command", async () => {
  await using scene = new Scene(count, { model: { images: true } });
  const path = join(scene.top, "my shot's.png");
  writeFileSync(path, Buffer.from(PIXEL, "base64"));
  const escaped = path.replace(/[ ']/g, "\\$&");
  const forms = [
    path,
    `${escaped} `,
    `"${path}"`,
    `'${path.replace("'", "'\\''")}'`,
    `${pathToFileURL(path)}\r\n`,
    "../my shot's.png",
  ];
  for (const form of forms) expect(imagePathsIn(form, scene.project)).toEqual([path]);
  expect(imagePathsIn(`${escaped} ${escaped}`, scene.project)).toEqual([path, path]);
  for (const text of ["", "README.md", "gone.png", `see ${escaped}`, "file:///%zz.png", "a\0.png"])
    expect(imagePathsIn(text, scene.project)).toEqual([]);
  await using terminal = await openTerminal(scene, [], { columns: 140 });

  terminal.type("!ls ");
  terminal.paste(escaped);
  await terminal.shows(`!ls ${escaped}`);
  terminal.press("C-c");
  terminal.paste(escaped);
  await terminal.shows("[Image #1: ");
  terminal.press("C-u");
  terminal.send("none");
  await terminal.shows("Answer 1.");
  expect(JSON.stringify(scene.model.requests[0].body)).not.toContain(PIXEL);
  terminal.paste(escaped);
  terminal.send("what is this?");
  await terminal.shows("[1 image]", "Answer 2.");
  expect(JSON.stringify(scene.model.requests[1].body)).toContain(PIXEL);
});

test("a finished plan is refined by typing, edited, and then carried out", async () => {
  const script = (request) => {
    const isGo = request.prompts.some((text) => text.includes("Carry out"));
    return isGo && request.results.length === 0
      ? { calls: [call("write", { path: "done.txt", content: "yes" })] }
      : count(request);
  };
  await using scene = new Scene(script);
  await using terminal = await openTerminal(scene, ["--plan"], { env: { EDITOR: "echo And test it. >>" } });

  terminal.send("plan it");
  await terminal.shows("Answer 1.", "The plan is ready");
  terminal.send("shorter");
  await terminal.shows("Answer 2.", "The plan is ready");
  terminal.press("Escape");
  await terminal.lacks("The plan is ready");
  terminal.press("Enter", "Down", "Enter");
  await terminal.shows("Your version of the plan is ready");
  terminal.press("Enter");
  await terminal.shows("Answer 4.");

  expect(said(scene).at(-1)).toEndWith("Answer 2.\nAnd test it.");
  expect(scene.read("done.txt")).toBe("yes");
  terminal.press("BTab");
  await terminal.shows("Plan mode is on");
  const [{ id }] = await scene.client.call("list", {});
  expect(await scene.client.call("plan", { target: id })).toEqual({ plan: null });
});

test("/rewind opens a fork from before a message, and keeps the original", async () => {
  await using scene = new Scene(count);
  await using terminal = await openTerminal(scene);
  for (const [index, text] of ["one", "two", "three"].entries()) {
    terminal.send(text);
    await terminal.shows(`Answer ${index + 1}.`);
  }

  terminal.send("/rewind");
  await terminal.shows("before which message?");
  terminal.press("Down", "Enter");
  const screen = await terminal.shows("one (rewound)", "Answer 1.", "Forked from", "❯ two");
  expect(screen).not.toContain("Answer 2.");
  terminal.send(" again");
  await terminal.shows("Answer 2.");

  expect(said(scene)).toEqual(["one", "two again"]);
  const [first, , , forked] = scene.model.requests.map(({ body }) => body.messages);
  expect(forked.slice(0, first.length)).toEqual(first);
  const [, original] = await scene.client.call("list", {});
  expect((await scene.coppice("show", original.id)).stdout).toContain("Answer 3.");
});

test("/diff shows the root's last turn, and /rewind takes files back across turns and forks", async () => {
  const script = ({ prompts, body }) => {
    const word = prompts.findLast((text) => !text.startsWith("<coppice:"));
    const calls = [
      call("write", { path: "word.txt", content: "draft\n" }),
      call("bash", { command: `echo ${word} | tee word.txt > ${word}.txt` }),
    ];
    return body.messages.at(-1).role === "tool" ? { text: `Wrote ${word}.` } : { calls };
  };
  await using scene = new Scene(script);
  await using terminal = await openTerminal(scene, ["--auto"]);
  const files = () =>
    readdirSync(scene.project)
      .filter((name) => name.endsWith(".txt"))
      .sort();
  for (const word of ["one", "two", "three"]) {
    terminal.send(word);
    await terminal.shows(`Wrote ${word}.`);
  }
  const [{ id }] = await scene.client.call("list", {});
  await scene.client.call("wait", { target: id });
  scene.write("mine.txt", "mine\n");

  terminal.send("/diff");
  expect(await terminal.shows("2 files", "1 - two", "1 + three")).not.toContain("draft");
  terminal.press("Escape");
  await terminal.lacks("2 files");
  const rewind = async (pick, answer) => {
    terminal.send("/rewind");
    await terminal.shows("before which message?");
    terminal.press("Enter");
    await terminal.shows("Take your files back too?");
    terminal.press(...answer);
    await terminal.shows("This is a fork", `─\n❯ ${pick}`);
    terminal.press("C-c");
  };
  await rewind("three", ["Enter"]);
  expect(files()).toEqual(["mine.txt", "one.txt", "three.txt", "two.txt", "word.txt"]);
  await rewind("two", ["Down", "Enter"]);
  expect([files(), scene.read("word.txt")]).toEqual([["mine.txt", "one.txt", "word.txt"], "one\n"]);
  const [{ root: latest }] = await scene.client.call("trees", {});
  expect(await scene.client.call("rewindPoints", { target: latest.id })).toMatchObject([
    { line: "one", hasChanges: true },
  ]);

  await scene.coppice("redo");
  expect(scene.read("word.txt")).toBe("three\n");
  scene.write("word.txt", "edited\n");
  const refused = scene.client.call("rewind", { target: id, seq: 1, files: true });
  await expect(refused).rejects.toMatchObject({ code: "conflict" });
  expect([files().length, (await scene.client.call("trees", {})).length]).toEqual([5, 3]);
});

test("a command in a finished child brings its worktree back, and what it changes is the child's work", async () => {
  const script = parts({
    ROOT: [{ calls: [call("agent", { task: "CHILD", name: "kid" })] }, { text: "Done." }],
    CHILD: [{ text: "Nothing." }],
  });
  await using scene = new Scene(script);
  await scene.run("ROOT");
  await using terminal = await openTerminal(scene, ["--agent", "kid"]);

  terminal.send("!echo more >> README.md; cat README.md");
  await terminal.shows("│ hello", "│ more", "1 file unmerged");
  expect(scene.read("README.md")).toBe("hello\n");
});

test("/context, /cost, /rename, /copy and /export", async () => {
  await using scene = new Scene(() => ({ text: "Use **this**." }));
  await using terminal = await openTerminal(scene);
  terminal.tmux("set", "-g", "set-clipboard", "on");
  terminal.send("/cost");
  expect(await terminal.shows("cannot work now")).not.toContain("❯ /cost");
  terminal.send("hello there");
  await terminal.shows("Use this.");

  terminal.send("/rename Café notes");
  await terminal.shows("── Café notes ─");
  terminal.send("/context");
  await terminal.shows(/of 200k tokens/, /Tools +\d/, /Free +\d/, "summarized at 160k");
  terminal.press("Escape");
  await terminal.lacks("Free");
  terminal.send("/cost");
  await terminal.shows(/Café notes +[\d.k]+ +\d+ +\d+ +\$0\.\d+/);
  terminal.press("Escape");
  await terminal.lacks("cached   output");
  terminal.send("/copy");
  await terminal.shows("Copied the last reply");
  expect(terminal.tmux("show-buffer")).toBe("Use **this**.");
  terminal.send("/export README.md");
  await terminal.shows(/exists\s+already/);
  terminal.send("/export my notes.md");
  await terminal.shows("Exported 1 agent");

  expect(scene.read("README.md")).toBe("hello\n");
  expect(scene.read("my notes.md")).toMatch(/^# Café notes\n.*> Use \*\*this\*\*\.\n$/s);
});

test("/mcp shows each server's tools or its problem, and starts no second process", async () => {
  await using scene = new Scene(count, { files: { ".mcp.json": '{"mcpServers": {"theirs": {"command": "true"}}}' } });
  const pids = join(scene.top, "pids");
  const good = { command: process.execPath, args: [join(ROOT, "test/tools/mcp-fixture.ts")], env: { PID_LOG: pids } };
  scene.configure({ mcpServers: { good, broken: { command: "false" } } });
  await scene.run("hello");
  await using terminal = await openTerminal(scene, ["--continue"], { rows: 40 });
  await terminal.shows("esc cancel");
  terminal.press("Escape");
  await terminal.lacks("esc cancel");

  terminal.send("/mcp");

  await terminal.shows(/good · connected +\d+ tools/, "broken · failed", "theirs · off", /coppice\s+trust/);
  expect(scene.read(pids).trim().split("\n")).toHaveLength(1);
});

test("one Esc too many stops nothing, and a question sends a notification", async () => {
  const held = gate();
  const ask = async () => (await held.pass()) ?? { calls: [call("question", { question: "Which?" })] };
  await using scene = new Scene(parts({ ROOT: [ask] }));
  await using terminal = await openTerminal(scene);
  const written = join(scene.top, "written");
  terminal.tmux("pipe-pane", `cat > ${written}`);
  terminal.send("ROOT");
  await terminal.shows("esc interrupt");

  terminal.press("C-t");
  await terminal.shows("Main");
  terminal.press("Escape");
  await terminal.lacks("Main");
  terminal.press("Escape");
  await terminal.shows("Press esc again to interrupt.");
  held.open();

  await terminal.shows("Which?");
  await until(() => scene.read(written).includes("\x1b]9;Coppice: ROOT has a question\x07"));
});
