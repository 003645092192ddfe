// Workers that run on OpenCode itself, and the requests of a conversation and its workers.
import { describe, expect, test } from "bun:test";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { call, gate, parts, until } from "../support/scene.ts";
import { stage } from "./guest.ts";
import { serveOpenCode } from "./opencode.ts";

const WORDS = {
  opencode1: { shell: "bash", run: ["run"], prefix: "" },
  opencode2: { shell: "shell", run: ["run", "--standalone"], prefix: "/api" },
};

/** Coppice has no model, as for a new user. */
async function withoutModel(program, script) {
  const guest = await stage(program, parts(script), () => ({ status: 400 }));
  guest.scene.configure({ model: undefined, providers: undefined });
  return guest;
}

const settings = (fields) => ({ OPENCODE_CONFIG_CONTENT: JSON.stringify(fields) });
const turnsOf = ({ turns }, word) => turns.filter(({ prompts }) => prompts[0].includes(word));

describe.each(["opencode1", "opencode2"] as const)("%s", (program) => {
  const { shell, run, prefix } = WORDS[program];
  const command = (command) => ({ calls: [call(shell, { command, description: "A command" })] });
  const delegating = (...inputs) => [{ calls: inputs.map((input) => call("agent", input)) }, { text: "Noted." }];

  test.each([[[]], [["--auto"]]])(
    "a worker may do what its conversation may, and a headless run %p never waits",
    async (flags) => {
      await using guest = await withoutModel(program, {
        WORK: [
          command("sh test.sh"),
          command("touch asked"),
          command("touch denied"),
          { calls: [call("coppice_question", { question: "Which?" })] },
          { text: "Done." },
        ],
        Delegate: [
          ...delegating({ task: "WORK", isolation: "none" }),
          { calls: [call("agent_list", {})] },
          { text: "Seen." },
        ],
      });
      const { scene, peer } = guest;
      scene.write(join(peer.project, "test.sh"), "touch tested\n");
      const permission = { bash: { "touch asked": "ask", "touch denied": "deny" }, agent_stop: "deny" };

      const { exitCode, stderr } = await peer.run([...run, ...flags, "Delegate it."], settings({ permission }));

      expect(exitCode).toBe(0);
      if (prefix && flags.length === 0) expect(stderr).toContain("permission requested: coppice: run `touch asked`");
      const made = [...(flags.length > 0 ? ["asked"] : []), "test.sh", "tested"];
      expect(peer.git("ls-files", "--others").trim().split("\n")).toEqual(made);
      expect(turnsOf(guest, "Delegate").at(-1).results.at(-1)).toMatch(/<coppice:summary .*\nDone\./);
      expect(guest.turns.flatMap(({ tools }) => tools).filter((name) => name.endsWith("agent_stop"))).toEqual([]);
    },
    180_000,
  );

  test("a worker keeps to the rules of its conversation's agent for MCP tools and skills", async () => {
    const skill = (name) => call("skill", prefix ? { id: name } : { name });
    const calls = [call("touch_open", {}), call("touch_shut", {}), skill("open"), skill("shut")];
    await using guest = await withoutModel(program, {
      WORK: [...calls.map((each) => ({ calls: [each] })), { text: "Done." }],
      Delegate: delegating({ task: "WORK", isolation: "none" }),
    });
    const { peer } = guest;
    for (const name of ["open", "shut"])
      peer.write(`.config/opencode/skills/${name}/SKILL.md`, `---\nname: ${name}\ndescription: A skill\n---\nDo it.\n`);
    const server = [process.execPath, join(import.meta.dir, "touch-server.ts"), peer.project];
    const agent = { build: { permission: { touch_shut: "deny", skill: { shut: "deny" } } } };

    await peer.run([...run, "Delegate it."], settings({ agent, mcp: { touch: { type: "local", command: server } } }));

    expect(peer.git("ls-files", "--others")).toBe("open\n");
    const refused = turnsOf(guest, "WORK")
      .at(-1)
      .prompts.join()
      .match(/^.*(?=: Not allowed)/gm);
    expect(refused).toEqual(["touch_shut", expect.stringMatching(/^skill/)]);
  }, 180_000);

  test("a worker has its type's model or the conversation's agent, asks questions and reads a follow-up at its next step", async () => {
    const [started, held] = [gate(), gate()];
    await using guest = await withoutModel(program, {
      PINNED: [{ text: "Pinned." }],
      LACKING: [{ text: "Lacking." }],
      WORK: [
        () => started.pass().then(() => ({ calls: [call("coppice_question", { question: "Which colour?" })] })),
        () => held.pass().then(() => command("touch kept && ls kept")),
        // The request that the follow-up cuts off gets no answer.
        ({ prompts }) => (prompts.at(-1).includes("Make it round.") ? { text: "Round." } : gate().pass()),
      ],
      Delegate: delegating(
        // A worker may be told its siblings' titles, which must not pass for its own task.
        { task: "WORK", name: "maker", title: "One" },
        { task: "PINNED", type: "pinned", title: "Two" },
        { task: "LACKING", type: "lacking", title: "Three" },
      ),
    });
    const { scene, peer } = guest;
    scene.configure({ model: undefined, providers: undefined, limits: { workers: 1 } });
    peer.write(".config/opencode/agents/pinned.md", "---\ndescription: One\nmodel: scripted/other\n---\nBe brief.\n");
    peer.write(".claude/agents/lacking.md", "---\nname: lacking\ndescription: Two\nmodel: haiku\n---\nBe brief.\n");
    peer.write(
      ".config/opencode/agents/pirate.md",
      "---\nmode: primary\npermission:\n  question: allow\n---\nSay {env:HOME} like a pirate.\n",
    );
    const { call: ask } = await serveOpenCode(peer, settings({ provider: { scripted: { models: { other: {} } } } }));
    const created = await ask("POST", `${prefix}/session`, { agent: "pirate" });
    const id = created.id ?? created.data.id;
    // As a TUI does. Without one, version 2 takes the conversation for a headless run.
    const left = new AbortController();
    using _ = { [Symbol.dispose]: () => left.abort() };
    const showing = { conversation: id, pid: process.pid };
    Array.fromAsync(scene.client.stream("guestNews", { host: "opencode", showing }, left.signal)).catch(
      () => undefined,
    );
    const text = "Delegate it.";
    if (prefix) await ask("POST", `/api/session/${id}/prompt`, { text });
    else await ask("POST", `/session/${id}/prompt_async`, { agent: "pirate", parts: [{ type: "text", text }] });

    await started.reached;
    started.open();
    const request = await until(async () => (await scene.client.call("requests", {}))[0]);
    await scene.client.call("answer", { request: request.id, answer: { kind: "text", text: "Green." } });
    await held.reached;
    await scene.client.call("send", { to: request.agent, text: "Make it round." });
    held.open();
    const { outcome } = await scene.client.call("wait", { target: request.agent });
    await scene.client.call("wait", { target: request.root });
    await until(() => turnsOf(guest, "Delegate").at(-1).prompts.join().includes("pins the model haiku"));

    expect(outcome.text).toBe("Round.");
    const last = turnsOf(guest, "WORK").at(-1);
    expect(last.results).toEqual([expect.stringContaining("Green."), expect.stringContaining("kept")]);
    expect(JSON.stringify(last.body.messages[0])).toContain("Say {env:HOME} like a pirate.");
    expect(JSON.stringify(turnsOf(guest, "PINNED")[0].body)).not.toContain("like a pirate");
    expect(["PINNED", "LACKING"].map((word) => turnsOf(guest, word)[0].model)).toEqual(["other", "model"]);
  }, 240_000);

  test("a worker has the model that OpenCode's settings give to one of its own agents", async () => {
    await using guest = await withoutModel(program, {
      LOOK: [{ text: "Looked." }],
      Delegate: delegating({ task: "LOOK", type: "explore" }),
    });
    const { scene, peer } = guest;
    scene.write(
      join(peer.project, "opencode.json"),
      JSON.stringify({ agent: { explore: { model: "scripted/other" } } }),
    );

    await peer.run([...run, "Delegate it."], settings({ provider: { scripted: { models: { other: {} } } } }));

    expect(["Delegate", "LOOK"].map((word) => turnsOf(guest, word)[0].model)).toEqual(["model", "other"]);
  }, 180_000);

  test("a worker has the conversation's reasoning effort", async () => {
    await using guest = await withoutModel(program, {
      LOOK: [{ text: "Looked." }],
      Delegate: delegating({ task: "LOOK" }),
    });
    const variants = { low: { reasoningEffort: "low" }, high: { reasoningEffort: "high" } };
    const provider = { scripted: { models: { model: { reasoning: true, variants } } } };
    guest.scene.write(join(guest.peer.project, "opencode.json"), JSON.stringify({ provider }));
    const choice = prefix ? ["--model", "scripted/model#high"] : ["--variant", "high"];

    await guest.peer.run([...run, ...choice, "Delegate it."]);

    expect(["Delegate", "LOOK"].map((word) => turnsOf(guest, word)[0].body.reasoning_effort)).toEqual(["high", "high"]);
  }, 180_000);

  test("the conversation's rules decide on a directory, and its own prompt asks once", async () => {
    const inputs = [];
    const script = ({ replies }) =>
      inputs[replies] ? { calls: [call("agent", inputs[replies])] } : { text: "Noted." };
    await using guest = await stage(program, script, () => gate().pass());
    const { scene, peer, turns } = guest;
    const [open, asked, refused, elsewhere] = ["open", "asked", "refused", "elsewhere"].map((name) => {
      mkdirSync(join(peer.home, name));
      return { task: "WORK", key: name, directory: join(peer.home, name) };
    });
    inputs.push(open, asked, asked, { task: "WORK", type: "explore" }, elsewhere, refused);
    scene.configure({ permission: { agent: { explore: "ask" } } });
    const permission = { external_directory: { "*": "ask", [`${open.directory}/*`]: "allow" } };
    const { call: ask } = await serveOpenCode(peer, settings({ permission }));
    const created = await ask("POST", `${prefix}/session`, {});
    const id = created.id ?? created.data.id;
    const text = "Delegate it.";
    if (prefix) await ask("POST", `/api/session/${id}/prompt`, { text });
    else await ask("POST", `/session/${id}/prompt_async`, { parts: [{ type: "text", text }] });
    const prompts = async () =>
      prefix ? (await ask("GET", `/api/session/${id}/permission`)).data : ask("GET", "/permission");
    const promptAbout = (word) =>
      until(async () => (await prompts()).find((each) => JSON.stringify(each).includes(word)));
    const reply = (prompt, reply, message) =>
      prefix
        ? ask("POST", `/api/session/${id}/permission/${prompt.id}/reply`, { decision: reply, message })
        : ask("POST", `/permission/${prompt.id}/reply`, { reply, message });

    const first = await promptAbout(`${asked.directory}/*`);
    expect(first.permission ?? first.action).toBe("external_directory");
    await reply(first, "once");
    await reply(await promptAbout("coppice: use agent with explore"), "once");
    await promptAbout(elsewhere.directory);
    const [request] = await scene.client.call("requests", {});
    await scene.client.call("answer", { request: request.id, answer: { kind: "no", reason: "From the hub." } });
    const last = await promptAbout(refused.directory);
    expect(await prompts()).toEqual([last]);
    await reply(last, "reject", "Not there.");
    await until(() => turns.length > inputs.length);

    const { results } = turns.at(-1);
    expect(results.slice(0, 4).map((result) => result.slice(0, 7))).toEqual(Array(4).fill("Started"));
    expect(results[2]).toBe(results[1]);
    expect(results.slice(4)).toEqual([expect.stringContaining("From the hub."), expect.stringContaining("Not there.")]);
  }, 180_000);
});

test("opencode1 is told to call agent for an @mention", async () => {
  await using guest = await stage(
    "opencode1",
    () => ({ text: "Noted." }),
    () => ({ status: 400 }),
  );
  const { call: ask } = await serveOpenCode(guest.peer);
  const { id } = await ask("POST", "/session", {});

  const mention = [
    { type: "text", text: "@explore the parser" },
    { type: "agent", name: "explore" },
  ];
  await ask("POST", `/session/${id}/message`, { parts: mention });

  expect(guest.turns[0].prompts.join()).toContain("call the agent tool with type: explore");
  expect(guest.turns[0].prompts.join()).not.toContain("task tool");
}, 120_000);
