// The plugin in OpenCode's real TUI.
import { describe, expect } from "bun:test";
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PYTHON } from "../support/needs.ts";
import { call, gate, parts, until } from "../support/scene.ts";
import { Terminal, test } from "../tui/terminal.ts";
import { stage } from "./guest.ts";

const SPINNER = /[⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏]/;

async function openTui(program, { scene, peer }) {
  const place = {
    top: scene.top,
    project: peer.project,
    env: { ...peer.env, LANG: "C.UTF-8" },
    write: (...args) => scene.write(...args),
  };
  const args = program === "opencode2" ? ["--standalone"] : [];
  const terminal = new Terminal(place, args, { program: peer.binary, columns: 140, rows: 40 });
  await terminal.shows("Ask anything", "Build");
  return terminal;
}

async function say(terminal, text) {
  terminal.type(text);
  await terminal.shows(text);
  terminal.press("Enter");
}

async function openList(terminal) {
  terminal.press("C-x", "j");
  return terminal.shows("Workers", "tab actions");
}

async function select(terminal, name) {
  terminal.press("C-u");
  terminal.type(name);
  await terminal.shows(new RegExp(`› . ${name}`));
}

const report = (verdict) => ({ calls: [call("agent_report", { verdict, summary: "Did it.", evidence: "" })] });

describe.each(["opencode1", "opencode2"] as const)("%s's TUI", (program) => {
  test("counts, lists, opens and merges workers, and shows a request after /new", async () => {
    const [busy, slow] = [gate(), gate()];
    const names = ["maker", "noter", "slow", "asker"];
    const starts = names.map((name) => call("agent", { task: name.toUpperCase(), name }));
    const coordinator = ({ prompts, replies }) => {
      // The conversation after /new starts no one, so the only request is the first one's.
      if (prompts.join().includes("Hello again.")) return { text: "Hello to you." };
      return replies === 0 ? { calls: starts } : busy.pass().then(() => ({ text: "Noted." }));
    };
    const workers = parts({
      MAKER: [
        { calls: [call("write", { path: "made.txt", content: "by a worker\n" })] },
        { calls: [call("bash", { command: `${PYTHON} -m http.server -b 127.0.0.1 0`, background: "service" })] },
        report("PASS"),
      ],
      NOTER: [report("PASS WITH NOTES")],
      SLOW: [
        () => slow.pass().then(() => ({ text: "First step.", calls: [call("glob", { pattern: "*" })] })),
        ({ prompts }) => ({ text: `Heard: ${prompts.at(-1)}`, calls: [call("glob", { pattern: "*" })] }),
        () => gate().pass(),
      ],
      ASKER: [{ calls: [call("question", { question: "Which colour?" })] }, ({ results }) => ({ text: results[0] })],
    });
    await using guest = await stage(program, coordinator, workers);
    const { scene, peer } = guest;
    await using terminal = await openTui(program, guest);

    await say(terminal, "Delegate it.");
    const footer = /. \? 1 request · 2 agents · 1 unmerged.* · \/coppice/;
    const busyScreen = await terminal.shows(footer, "interrupt");
    const [frame] = footer.exec(busyScreen)[0];
    expect(frame).toMatch(SPINNER);
    await terminal.lacks(`${frame} ? 1 request`);
    busy.open();
    await terminal.shows("Noted.");

    await terminal.lacks("needs your answer");
    const listed = await openList(terminal);
    expect(listed).toMatch(/Main[^◆]*◆ A title/);
    expect(listed.match(/[?●✓] (maker|noter|slow|asker)/g)).toEqual(["? asker", "● slow", "✓ maker"]);
    expect(listed).toMatch(/✓ maker .* http:\/\/127\.0\.0\.1:\d+/);
    terminal.press("C-a");
    await terminal.shows("✓ noter");
    terminal.press("C-a");
    await terminal.lacks("✓ noter");
    await select(terminal, "maker");
    terminal.press("C-d");
    await terminal.shows("2 hidden", "ctrl+d bring back");
    terminal.press("C-d");
    await terminal.shows("1 hidden", "ctrl+d dismiss");

    terminal.press("Tab");
    await terminal.shows("See its changes");
    await say(terminal, "changes");
    await terminal.shows("made.txt", "+by a worker", "m merge");
    terminal.press("m");
    await terminal.shows("Workers", /✓ maker PASS {2}/);
    expect(scene.read(join(peer.project, "made.txt"))).toBe("by a worker\n");

    await select(terminal, "slow");
    terminal.press("Enter");
    const page = await terminal.shows("Write to slow", "enter send");
    expect(page.split("\n").findIndex((line) => line.includes("enter send"))).toBeGreaterThan(35);
    await say(terminal, "Make it round.");
    await terminal.shows("Waiting: > Make it round.", "at its next step");
    terminal.press("C-p");
    await terminal.shows("Commands");
    terminal.press("Escape");
    await terminal.lacks("Commands");
    slow.open();
    await terminal.shows("First step.", "Heard: Make it round.", "Write to slow");
    await terminal.lacks("Waiting:");
    terminal.press("Escape");
    await terminal.shows("Workers", "tab actions");
    terminal.press("Escape");
    await terminal.lacks("tab actions");

    await say(terminal, "/new");
    await terminal.shows("Ask anything", /\? 1 request · 2 agents/);
    await say(terminal, "Hello again.");
    await terminal.shows("Hello to you.", "? 1 request");
    await openList(terminal);
    await select(terminal, "asker");
    terminal.press("Enter");
    await terminal.shows("Which colour?", "Your answer");
    await say(terminal, "Green.");
    await until(() => guest.turns.some(({ prompts }) => prompts.join().includes("The user answered: Green.")));
    await terminal.lacks("1 request");
  }, 240_000);

  test("follows its workers again once a daemon that could not start can", async () => {
    const held = gate();
    const start = { calls: [call("agent", { task: "ASKER", name: "asker" })] };
    const asks = { calls: [call("question", { question: "Which colour?" })] };
    const workers = parts({ ASKER: [() => held.pass().then(() => asks)] });
    await using guest = await stage(program, ({ replies }) => (replies === 0 ? start : { text: "Noted." }), workers);
    await using terminal = await openTui(program, guest);
    await say(terminal, "Delegate it.");
    await terminal.shows("Noted.", "1 agent");
    const lock = join(guest.scene.home, "daemon.lock");
    guest.scene.expectsFaults = true;

    rmSync(lock);
    mkdirSync(lock);
    await guest.scene.killDaemon();
    await terminal.shows(/daemon.lock|database/);
    rmSync(lock, { recursive: true });
    held.open();

    await terminal.shows("? 1 request");
  }, 240_000);

  test("shows a workflow's phases and pauses it, and asks for a folder in OpenCode's own prompt", async () => {
    const first = gate();
    const script = `phase("Find"); await agent("ONE", { label: "one" }); phase("Judge"); return agent("TWO", { label: "two" });`;
    const steps = [
      () => ({
        calls: [
          call("workflow", { script: `export const meta = { name: "sweep", description: "Sweeps" };\n${script}` }),
        ],
      }),
      () => ({ calls: [call("agent", { task: "THREE", directory: join(guest.peer.home, ".config") })] }),
      () => ({ text: "Noted." }),
    ];
    const workers = parts({ ONE: () => first.pass().then(() => ({ text: "One." })), brief: () => gate().pass() });
    await using guest = await stage(program, ({ replies }) => steps[Math.min(replies, 2)](), workers);
    guest.peer.env.OPENCODE_CONFIG_CONTENT = JSON.stringify({ permission: { external_directory: "ask" } });
    await using terminal = await openTui(program, guest);

    await say(terminal, "Sweep it.");
    await terminal.shows("Access external directory ~/.config", "Allow once");
    terminal.press("Enter");
    await terminal.shows("Noted.", "1 workflow");
    await openList(terminal);
    await select(terminal, "sweep");
    terminal.press("Enter");
    await terminal.shows(/Find ┄+ 0\/1 done/, "● one", "p pause");
    terminal.press("p");
    await terminal.shows("pausing", "p resume");
    first.open();
    await terminal.shows(/Find ━+ 1\/1 done/, "‖ paused");
    terminal.press("p");
    await terminal.shows(/Judge ┄+ 0\/1 done · 1 running/);
    terminal.press("Enter");
    await terminal.shows("One.", "Write to");
    terminal.press("Escape");
    await terminal.shows("p pause");
  }, 240_000);
});
