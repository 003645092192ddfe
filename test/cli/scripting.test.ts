// What scripts rely on: denied calls, answers that match a schema, exports and completions.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { titleOf } from "../../src/core/tree/titles.ts";
import { call, LAUNCHER, parts, Scene } from "../support/scene.ts";

const SCHEMA = {
  type: "object",
  properties: { count: { $ref: "#/$defs/whole" } },
  $defs: { whole: { type: "integer" } },
  required: ["count"],
};

const delegating = (child) =>
  parts({
    ROOT: [{ calls: [call("agent", { task: "CHILD", isolation: "none" })] }, { text: "Done." }],
    CHILD: child,
  });

test("a call that was denied at any depth is named on stderr and in the result, for that run alone", async () => {
  const install = { calls: [call("bash", { command: "npm install" })] };
  const settings = { permission: { bash: { "npm *": "ask" } } };
  await using scene = new Scene(delegating([install, install, { text: "Fine." }]), { settings });

  const { code, stdout, stderr } = await scene.coppice("run", "--json", "ROOT");

  const { outcome } = JSON.parse(stdout.trim().split("\n").at(-1));
  const child = (await scene.json("list"))[1].id;
  expect(code).toBe(0);
  expect(outcome.facts.denied).toEqual([
    { agentId: child, call: "bash npm install", reason: expect.stringMatching(/says ask\. Nobody can .* --auto/) },
  ]);
  expect(stderr).toContain(`Denied to ${child}: bash npm install`);
  expect(scene.requestsOf("ROOT").at(-1).prompts.join()).toContain('1 call denied, such as: "bash npm install"');
  expect((await scene.coppice("run", "--continue", "more")).stderr).not.toContain("Denied");
});

test("the progress of a run ends with its root, however soon after a child that finishes", async () => {
  await using scene = new Scene(delegating([{ text: "Fine." }]));

  const { stderr } = await scene.coppice("run", "ROOT");

  expect(stderr.match(/(ROOT|CHILD): (?!working).*/g)).toEqual(["CHILD: no report", "ROOT: done"]);
});

test("an answer that misses --schema is sent back, and the schema ends with its task", async () => {
  const answers = [{ text: "Three." }, { text: 'Here:\n```json\n{ "count": 3 }\n```' }, { text: "Prose." }];
  await using scene = new Scene(parts({ ROOT: answers }));
  scene.write("schema.json", `\ufeff// How many\r\n${JSON.stringify(SCHEMA)}`);

  expect(await scene.coppice("run", "--schema", "schema.json", "ROOT")).toMatchObject({
    code: 0,
    stdout: '{"count":3}\n',
  });
  expect(scene.model.requests[0].prompts.join()).toContain(JSON.stringify(SCHEMA));
  expect(scene.model.requests[1].prompts.at(-1)).toContain("does not match the schema");
  expect(await scene.coppice("run", "-c", "more")).toMatchObject({ code: 0, stdout: "Prose.\n" });

  const missed = await scene.coppice("run", "-c", "--schema", JSON.stringify(SCHEMA), "again");
  expect(missed).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("does not match the schema") });
  expect(scene.model.requests).toHaveLength(6);
});

test("a bad schema is refused before any model call", async () => {
  await using scene = new Scene(() => ({ text: "{}" }));
  const causes = {
    "gone.json": "gone.json",
    "{no": "Cannot read",
    '{"properties":{"a":{"type":"int"}}}': "properties.a.type",
    '{"items":{"$ref":"#/$defs/gone"}}': "names no part",
    '{"pattern":"("}': "not a regular expression",
  };

  for (const [schema, cause] of Object.entries(causes)) {
    expect(await scene.coppice("run", "--schema", schema, "go")).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(cause),
    });
  }
  expect(scene.model.requests).toEqual([]);
});

test("export gives a whole tree, in which no text passes for the document's own", async () => {
  const long = `\`\`\`\n## Forged\n${"x".repeat(25_000)}END\x1b[2J`;
  const child = [{ calls: [call("bash", { command: "cat long.txt" })] }, { text: "## Forged\n```" }];
  await using scene = new Scene(delegating(child), { files: { "long.txt": long } });
  await scene.run("ROOT");

  const { stdout } = await scene.coppice("export");
  const agents = await scene.json("export");

  const unquoted = Bun.markdown.html(stdout).replace(/<blockquote>.*?<\/blockquote>/gs, "");
  expect(unquoted.match(/<h\d>.*/g)).toEqual(["<h1>ROOT</h1>", "<h2>CHILD</h2>"]);
  expect(stdout).toContain("xEND␛[2J");
  expect(agents.map(({ agent, outcome }) => [agent.title, outcome.status])).toEqual([
    ["ROOT", "completed"],
    ["CHILD", "completed"],
  ]);
  expect(agents[1].entries).toEqual(await scene.json("show", agents[1].agent.id));
});

test("bash completes commands, options and their values", async () => {
  await using scene = new Scene(() => ({}));
  scene.write(join(scene.top, "complete.bash"), (await scene.coppice("completions", "bash")).stdout);
  const complete = (line) => {
    const script = `. ./complete.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _coppice; echo "\${COMPREPLY[*]}"`;
    return Bun.spawnSync(["bash", "-c", script, "bash", LAUNCHER, ...line.split(" ")], {
      cwd: scene.top,
      env: scene.env,
    })
      .stdout.toString()
      .trim();
  };

  expect(
    ["expo", "run task --sch", "run --effort h", "daemon sto", "--pl", "--effort l", "run --image "].map(complete),
  ).toEqual(["export", "--schema", "high", "stop", "--plan", "low", ""]);
  expect((await scene.coppice("completions", "csh")).code).toBe(2);
});

test.each([
  ["Fix it.", "Fix it."],
  ["Hi, could you please fix the `parser`?\nIt fails.", "fix the parser?"],
  ["\ufeff\r\n## Add dark mode\r\n\r\nDetails", "Add dark mode"],
  ["Make the login page load faster. It takes ten seconds on a phone.", "Make the login page load faster"],
  ["Move the retry logic of the HTTP client into the transport layer", "Move the retry logic of the HTTP client…"],
  ["[Image #1: /tmp/a.png] why is this red", "why is this red"],
  ["é".repeat(100), `${"é".repeat(47)}…`],
  ["???", "???"],
])("a tree's title is short: %j", (prompt, title) => {
  expect(titleOf(prompt)).toBe(title);
});

test("/review asks for a reviewer, and a command of the user's takes the place of /init", async () => {
  await using scene = new Scene(() => ({ text: "Done." }));
  const promptFor = async (text) => {
    await scene.coppice("run", text);
    return scene.model.requests.at(-1).prompts[0];
  };

  expect(await promptFor("/review HEAD~2")).toMatch(/"type":"review".*Review a change.*HEAD~2/s);
  expect(await promptFor("/init")).toContain("AGENTS.md");
  scene.write(".claude/commands/init.md", "Mine.");
  expect(await promptFor("/init")).toBe("Mine.");
});
