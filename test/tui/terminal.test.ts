// The UI as a terminal program: its editor, its screen, and its start and end.
import { expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { seedStore } from "../../bench/seed.ts";
import { call, isAlive, LAUNCHER, parts, ROOT, Scene, until } from "../support/scene.ts";
import { openTerminal, Terminal, test } from "./terminal.ts";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const ESCAPE = "\x1b";
const COLOUR = new RegExp(`${ESCAPE}\\[(\\d+;)*(3[0-8]|4[0-8]|9\\d)[;m]`);

const count = ({ replies }) => ({ text: `Answer ${replies + 1}.` });
const said = (scene) => scene.model.requests.at(-1).prompts.filter((text) => !text.startsWith("<coppice:"));

test("without a terminal it points to `coppice run`", async () => {
  await using scene = new Scene(count);
  expect(await scene.coppice()).toMatchObject({ code: 2, stderr: expect.stringContaining("coppice run") });
});

test("the editor takes several lines, a paste and history, and completes and attaches files", async () => {
  await using scene = new Scene(count, { files: { "src/deep/parser.ts": "" }, model: { images: true } });
  writeFileSync(join(scene.project, "my shot.png"), Buffer.from(PIXEL, "base64"));
  const pasted = Array.from({ length: 30 }, (_, line) => `line ${line}`).join("\n");
  await using terminal = await openTerminal(scene);

  terminal.type("see @pars");
  await terminal.shows("src/deep/parser.ts");
  terminal.press("Tab", "C-j");
  terminal.type("and @shot");
  await terminal.shows("my shot.png");
  terminal.press("Tab", "Enter");
  await terminal.shows("[1 image]", "Answer 1.");
  expect(JSON.stringify(scene.model.requests[0].body)).toContain(PIXEL);
  terminal.paste(pasted);
  await terminal.shows("[paste #1");
  terminal.press("Enter");
  await terminal.shows("Answer 2.");
  terminal.press("Up", "Up", "Enter");
  await terminal.shows("Answer 3.");

  const first = 'see @src/deep/parser.ts \nand @"my shot.png"';
  expect(said(scene)).toEqual([first, pasted, first]);
});

test("what is refused goes back into the editor, with the reason", async () => {
  await using scene = new Scene(count);
  writeFileSync(join(scene.project, "bad.png"), Buffer.from(PIXEL, "base64").subarray(0, 20));
  await using terminal = await openTerminal(scene);

  terminal.send("look at @bad.png please");
  await terminal.shows("Cannot decode", "❯ look at @bad.png please");
  terminal.press("C-c");
  terminal.send("/nothing here");
  await terminal.shows("There is no command /nothing", "❯ /nothing here");
  terminal.press("C-c");
  terminal.send("/etc/hosts is a path");
  await terminal.shows("Answer 1.");
  expect(said(scene)).toEqual(["/etc/hosts is a path"]);
});

test("a message that a dying daemon cut off arrives once, and the loss shows meanwhile", async () => {
  await using scene = new Scene(count);
  await using terminal = await openTerminal(scene);
  terminal.send("first");
  await terminal.shows("Answer 1.");
  const { pid } = await scene.client.call("status", {});
  scene.client.close();

  process.kill(pid, "SIGSTOP");
  terminal.send("second");
  await terminal.shows(/second +sending/);
  process.kill(pid, "SIGKILL");
  await terminal.shows("Lost the daemon");
  const screen = await terminal.shows("Answer 2.", "ctrl+t agents");

  expect(screen.match(/❯ first|❯ second|Answer \d/g)).toEqual(["❯ first", "Answer 1", "❯ second", "Answer 2"]);
  expect(said(scene)).toEqual(["first", "second"]);
});

test("a model's control characters and HTML stay text", async () => {
  const evil = `${ESCAPE}]0;owned\x07${ESCAPE}[2J\x9b31m\r`;
  await using scene = new Scene(
    parts({
      ROOT: [
        {
          reasoning: `thought ${evil}`,
          text: `said ${evil} <b>bold</b> <!-- aside --> &#27;[2J [link](http://127.0.0.1/&#27;[2J)\n\n\`\`\`js\n"code ${evil}"\n\`\`\``,
          calls: [
            call("agent", { task: "CHILD", title: `title ${evil}`, isolation: "none" }),
            call(`tool${evil}`),
            call("bash", { command: `printf 'out ${evil}'` }),
          ],
        },
        { calls: [call("question", { question: `asked ${evil}`, options: [`option ${evil}`] })] },
      ],
      CHILD: [{ text: "Working on it.", stall: true }],
    }),
  );
  await scene.start("ROOT", { auto: true });
  await using terminal = await openTerminal(scene, ["--continue"], { rows: 60 });

  const places = ["thought", "said", "code", "title", "out", "asked", "option"];
  await terminal.shows(
    ...places.map((place) => `${place} ␛]0;owned␇␛[2J`),
    "<b>bold</b>",
    "<!-- aside -->",
    "&#27;[2J",
  );
  expect(terminal.variable("pane_title")).not.toContain("owned");
});

test("it follows a resize, survives a tiny window, and has no colour under NO_COLOR", async () => {
  const words = "The quick brown fox jumps over the lazy dog, and then it does so again, and again, to the end.";
  await using scene = new Scene(() => ({ text: `${words}\n\n\`\`\`ts\nconst a = 1;\n\`\`\`` }));
  await scene.run("ROOT");
  await using coloured = await openTerminal(scene, ["-c"]);
  await using terminal = await openTerminal(scene, ["-c"], { env: { NO_COLOR: "1" } });

  expect(await terminal.shows("const a = 1;")).not.toContain(words);
  expect(terminal.text({ styled: true })).not.toMatch(COLOUR);
  await coloured.shows("const a = 1;");
  expect(coloured.text({ styled: true })).toContain(`${ESCAPE}[35mconst`);
  terminal.resize(8, 3);
  terminal.press("C-t");
  await terminal.lacks("const");
  terminal.resize(120, 30);
  await terminal.shows("Search:");
  terminal.press("C-t");
  expect((await terminal.shows(words, "─".repeat(120))).split("\n")[29]).toContain("ctrl+t agents");
});

test("a long transcript scrolls back to its first message, and long output unfolds", async () => {
  await using scene = new Scene(count);
  const [root] = await seedStore(scene, { rootEntries: 500 });
  await using terminal = await openTerminal(scene, ["--agent", root], { rows: 50 });
  await terminal.shows("Step 249", "2 more lines");

  await until(() => {
    terminal.press("-N", "10", "PPage");
    return terminal.text().includes("❯ SEEDED task 0");
  });
  await terminal.shows("Step 0:", "back to the latest");
  terminal.press("End", "C-o");
  expect(await terminal.shows("Done.", "│ command: grep -n parse src # 249")).not.toContain("more lines");
});

test("plan mode, the model, a new conversation and an earlier one are a command away", async () => {
  await using scene = new Scene(count);
  scene.settings.providers.fake.models.other = { context: 100_000 };
  scene.configure();
  await using terminal = await openTerminal(scene);

  terminal.press("BTab");
  terminal.send("alpha");
  await terminal.shows("Answer 1.", "plan mode · fake/m");
  terminal.send("/model");
  await terminal.shows("Choose a model");
  terminal.send("oth");
  await terminal.shows("plan mode · fake/other");
  terminal.send("/plan");
  await terminal.shows("Plan mode is off");
  terminal.send("/new");
  terminal.send("beta");
  await terminal.shows("── beta", "Answer 1.");
  terminal.send("/resume");
  await terminal.shows("Earlier conversations");
  terminal.send("alp");
  await terminal.shows("❯ alpha", "Answer 1.");

  expect(await scene.client.call("list", {})).toMatchObject([
    { title: "beta", model: "fake/other", planning: false },
    { title: "alpha", model: "fake/other", planning: false },
  ]);
});

test("a first start with no model leads to one, and never shows the key", async () => {
  await using scene = new Scene(count);
  scene.write(join(scene.home, "config.json"), "{}");
  await using terminal = await openTerminal(scene);

  await terminal.shows("Coppice needs a model");
  terminal.send("anthropic");
  await terminal.shows("API key for anthropic");
  terminal.paste("not-a-real-key");
  expect(await terminal.shows("••••")).not.toContain("not-a-real");
  terminal.press("Enter");
  await terminal.shows("Choose a model", "anthropic/");
  terminal.press("Enter");
  await terminal.shows("is your default model");

  expect(scene.read(join(scene.home, "auth.json"))).toContain("not-a-real-key");
  expect((await scene.client.call("models", {})).model).toStartWith("anthropic/");
});

test("a first start saves the user's own server, and the first message goes to it", async () => {
  await using scene = new Scene(count);
  scene.write(join(scene.home, "config.json"), "{}");
  await using terminal = await openTerminal(scene);

  for (const [question, answer] of [
    ["Coppice needs a model", "your own"],
    ["Your server's address", `${scene.model.url}/v1`],
    ["Its model", "qwen3.5:9b"],
    ["API key for 127-0-0-1-", ""],
    ["Choose a model", ""],
    ["/qwen3.5:9b is your default model", "Hello"],
  ]) {
    await terminal.shows(question);
    terminal.send(answer);
  }
  await terminal.shows("Answer 1.");
});

test("a project that wants trust gets it only by a choice", async () => {
  const files = { ".coppice/config.json": JSON.stringify({ permission: { bash: { "*": "allow" } } }) };
  await using scene = new Scene(count, { files });
  await using terminal = await openTerminal(scene);

  await terminal.shows("Trust this project's settings?", "❯ Not now");
  terminal.send("yes");
  await terminal.lacks("Not now");
  expect((await scene.client.call("trustWanted", {})).trusted).toBe(false);
  terminal.send("/trust");
  await terminal.click("Trust them");
  await terminal.shows("Trusted.");
  expect((await scene.client.call("trustWanted", {})).trusted).toBe(true);
});

function expectRestored(terminal) {
  expect(["alternate_on", "mouse_any_flag", "cursor_flag"].map((name) => terminal.variable(name))).toEqual([
    "0",
    "0",
    "1",
  ]);
}

test("a signal restores the terminal, and hands back what was being typed", async () => {
  await using scene = new Scene(count);
  await using terminal = await openTerminal(scene);
  terminal.type("half a thought");
  await terminal.shows("half a thought");

  process.kill(terminal.pid, "SIGTERM");

  await terminal.shows("not sent:\nhalf a thought", "\nicanon");
  expectRestored(terminal);
});

test("closing the window ends the UI, and the tree goes on", async () => {
  await using scene = new Scene(() => ({ text: "Working on it.", stall: true }));
  const root = await scene.start("ROOT");
  const terminal = await openTerminal(scene, ["--continue"]);
  const { pid } = terminal;

  await terminal[Symbol.asyncDispose]();

  expect(isAlive(pid)).toBe(false);
  expect((await scene.agent(root, ({ state }) => state === "running")).id).toBe(root);
});

test("a fault while drawing restores the terminal", async () => {
  await using scene = new Scene(count);
  await using terminal = await openTerminal(scene, [join(ROOT, "test/tui/faulty.ts")], { program: process.execPath });
  await scene.client.call("status", {});

  terminal.press("C-t");

  await terminal.shows("Broken on purpose", "exit 1", "\nicanon");
  expectRestored(terminal);
});

test("ctrl+z gives the shell its terminal back, and fg returns to the draft", async () => {
  await using scene = new Scene(count);
  await using terminal = new Terminal(scene, ["--norc", "-i"], { program: "bash" });
  terminal.send(LAUNCHER);
  await terminal.shows("ctrl+t agents");
  await scene.client.call("status", {});

  terminal.type("half a");
  terminal.press("C-z");
  await terminal.shows("Stopped");
  expectRestored(terminal);
  terminal.send("fg");
  await terminal.shows("❯ half a");
  terminal.send(" thought");
  await terminal.shows("❯ half a thought", "Answer 1.");
});

test("mail that was sent from elsewhere is shown as queued, and an interrupt keeps the half-written reply", async () => {
  const colours = { calls: [call("bash", { command: String.raw`printf '\033[31mcrim\033[0mson'` })] };
  const stalls = { text: "Halfway there and then some.", chunks: 4, stall: true };
  await using scene = new Scene(
    (request) => [colours, stalls, { text: "Noted." }][scene.model.requests.indexOf(request)],
  );
  await using terminal = await openTerminal(scene, ["--auto"]);
  terminal.type("Go");
  terminal.press("Enter");
  await terminal.shows("crimson", "Halfway");

  const [{ id }] = await scene.client.call("list", {});
  await scene.client.call("send", { to: id, text: "Use tabs." });
  await terminal.shows("Use tabs.", "queued");
  terminal.press("Escape");

  await terminal.shows("Halfway", "Cut off here.", "Interrupted.", "Noted.");
  expect(terminal.text()).not.toContain("queued");
});
