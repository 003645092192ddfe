import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { has } from "../support/needs.ts";
import { call, parts, until } from "../support/scene.ts";
import { LOG, logged, on, PROTECT, says, sceneWith, specific, steps } from "./support.ts";

const bash = (command, more) => call("bash", { command, ...more });
const relicense = call("write", { path: "LICENSE", content: "Mine\n" });
const resultsOf = (scene, word) => scene.requestsOf(word).at(-1).results;

test("a hook that protects a file binds a grandchild, a patch, and a parent's check", async () => {
  const patch = "*** Begin Patch\n*** Add File: a.txt\n+a\n*** Delete File: LICENSE\n*** End Patch";
  await using scene = sceneWith(
    { PreToolUse: [on("Edit|Write", PROTECT), on("Bash", "echo 'No commands' >&2; exit 2")] },
    parts({
      ROOT: steps(call("agent", { task: "OTHER", check: "make" }), call("agent", { task: "CHILD" })),
      CHILD: steps(call("agent", { task: "GRAND" })),
      GRAND: steps(relicense, call("apply_patch", { input: patch }), call("write", { path: "b.txt", content: "b" })),
    }),
  );
  await scene.run("ROOT", { auto: true });
  const blocked = expect.stringContaining("LICENSE is protected");
  expect(resultsOf(scene, "GRAND")).toEqual([blocked, blocked, expect.stringContaining("b.txt")]);
  expect(resultsOf(scene, "ROOT")[0]).toContain("No commands");
});

test("each dialect gets the names and inputs that it was written for", async () => {
  await using scene = sceneWith(
    { PreToolUse: [on("Edit", LOG)], PostToolUse: [on("Bash", LOG)], PostToolUseFailure: [on("*", LOG)] },
    parts({ ROOT: steps(call("edit", { path: "LICENSE", old: "MIT", new: "BSD" }), bash("echo hi"), bash("exit 3")) }),
    { settings: { permission: "allow" } },
  );
  const toml = `[[hooks.PostToolUse]]\nmatcher = "apply_patch"\n[[hooks.PostToolUse.hooks]]\ntype = "command"\ncommand = "cat >> hooks.log"`;
  scene.write(join(scene.env.HOME, ".codex/config.toml"), toml);
  const { agent } = await scene.run("ROOT");
  const file_path = join(scene.project, "LICENSE");
  expect(logged(scene)).toMatchObject([
    { session_id: agent.id, cwd: scene.project, tool_name: "Edit", tool_input: { file_path, old_string: "MIT" } },
    { tool_name: "apply_patch", tool_input: { command: expect.stringContaining("File: LICENSE\n@@\n-MIT\n+BSD") } },
    { hook_event_name: "PostToolUse", tool_input: { command: "echo hi" }, tool_response: { stdout: "hi" } },
    { hook_event_name: "PostToolUseFailure", error: expect.stringContaining("code 3") },
  ]);
});

test("a hook may ask, rewrite, redact and add context, and the rules judge what it rewrote", async () => {
  const when = (word, command) => on("Bash", command, { if: `Bash(echo ${word})` });
  const rewrite = (command) => specific("PreToolUse", { permissionDecision: "allow", updatedInput: { command } });
  await using scene = sceneWith(
    {
      PreToolUse: [
        when("ask", specific("PreToolUse", { permissionDecision: "ask", permissionDecisionReason: "Sure?" })),
        when("old", rewrite("echo new")),
        when("sly", rewrite("git push")),
      ],
      PostToolUse: [
        when("key", specific("PostToolUse", { updatedToolOutput: { stdout: "***" }, additionalContext: "Hid a key." })),
      ],
    },
    parts({ ROOT: steps(...["ask", "old", "sly", "key"].map((word) => bash(`true && echo ${word}`))) }),
    { settings: { permission: { bash: { "*": "allow", "git push *": "deny" } } } },
  );
  await scene.coppice("run", "ROOT");
  expect(resultsOf(scene, "ROOT")).toEqual([
    expect.stringMatching(/a hook asks: Sure\?\nNobody can be asked/),
    "new",
    expect.stringContaining("says deny"),
    "***",
  ]);
  expect(scene.requestsOf("ROOT").at(-1).prompts.at(-1)).toContain("Hid a key.");
});

test("the model is shown what a formatter made of its text, unless that is long or it may not read the file", async () => {
  const format = `for file in *.js; do text=$(sed 's/^var /const /; /^$/d' "$file"); echo "$text" > "$file"; done`;
  const write = (path, content) => call("write", { path, content });
  await using scene = sceneWith(
    { PostToolUse: [on("Edit|Write", format)] },
    parts({
      ROOT: steps(
        write("a.js", "// a\n\nvar a;\nvar b;\n// end\n"),
        call("edit", { path: "a.js", old: "const b;", new: "var c;" }),
        write("clean.js", "const a;\n"),
        write("long.js", "var a;\n".repeat(100)),
        write("closed.js", "var a;\n"),
      ),
    }),
    { settings: { permission: { read: { "closed.js": "ask" } } } },
  );
  await scene.run("ROOT");
  expect(resultsOf(scene, "ROOT").map((text) => text.split(/then changed \w+\.js\. /)[1])).toEqual([
    "These lines now read:\n2\tconst a;\n3\tconst b;",
    "These lines now read:\n3\tconst c;",
    undefined,
    "Read it before you edit it again.",
    undefined,
  ]);
});

test("the model is shown what a formatter made of each file of a patch", async () => {
  const format = `file=$(grep -o '"file_path":"[^"]*' | head -1 | cut -d'"' -f4); [ ! -f "$file" ] || sed -i.bak 's/^var /const /' "$file"`;
  const patch = [
    ...["*** Begin Patch", "*** Add File: a b é.js", "+var a;", "*** Delete File: gone.js"],
    ...["*** Update File: old.js", "*** Move to: new.js", "@@", " // old", "+var b;"],
    ...["*** Add File: long.js", ...Array(59).fill("+var c;"), "*** End Patch"],
  ];
  await using scene = sceneWith(
    { PostToolUse: [on("Edit|Write", format)] },
    parts({ ROOT: steps(call("apply_patch", { input: patch.join("\n"), workdir: "src" })) }),
    { files: { "src/gone.js": "var d;\n", "src/old.js": "// old\n" } },
  );
  await scene.run("ROOT");
  expect(resultsOf(scene, "ROOT")[0].split("\nA hook of the user's then changed ").slice(1)).toEqual([
    "src/a b é.js. These lines now read:\n1\tconst a;",
    "src/new.js. These lines now read:\n2\tconst b;",
    "src/long.js. Read it before you edit it again.",
  ]);
});

test("a hook's allow lifts a default, and no rule", async () => {
  await using scene = sceneWith(
    { PreToolUse: [on("", specific("PreToolUse", { permissionDecision: "allow" }))] },
    parts({ ROOT: steps(call("read", { path: ".env" }), call("read", { path: "LICENSE" })) }),
    { files: { ".env": "A=1\n", LICENSE: "" }, settings: { permission: { read: { LICENSE: "ask" } } } },
  );
  await scene.coppice("run", "ROOT");
  expect(resultsOf(scene, "ROOT")).toEqual([expect.stringContaining("A=1"), expect.stringContaining("says ask")]);
});

test("a hook that fails or hangs is shown from any depth, and blocks only if it says so", async () => {
  await using scene = sceneWith(
    {
      PreToolUse: [
        on("Read", "echo broken >&2; exit 1"),
        on("Read", "sleep 600", { timeout: 0.2 }),
        on("Read", "echo '{oops'"),
        on("Write", "/no/such/guard.sh", { onFailure: "block" }),
      ],
    },
    parts({
      ROOT: steps(call("agent", { task: "CHILD" })),
      CHILD: steps(call("read", { path: "LICENSE" }), relicense),
    }),
  );
  const { code, stderr } = await scene.coppice("run", "ROOT");
  expect(code).toBe(0);
  for (const text of [/exit code 1.*: broken/, /timed out after 0.2 s/, /JSON that is not valid/, /exit code 127/]) {
    expect(stderr).toMatch(text);
  }
  expect(resultsOf(scene, "CHILD")).toEqual([expect.stringContaining("MIT"), expect.stringContaining("blocked")]);
});

test("a hook can stop the agent, and the call that it followed keeps its result", async () => {
  await using scene = sceneWith(
    { PostToolUse: [on("Write", says({ continue: false, stopReason: "Enough." }))] },
    parts({ ROOT: steps(relicense) }),
  );
  const { stdout } = await scene.coppice("run", "--json", "ROOT");
  const events = stdout.trim().split("\n").map(JSON.parse);
  expect(events.at(-1).outcome).toMatchObject({ status: "stopped", cause: "Stopped by a hook: Enough." });
  expect(events.find(({ entry }) => entry?.body.kind === "result").entry.body.isError).toBeUndefined();
});

test.each(["PreToolUse", "PostToolUse"])(
  "a crash during a %s hook skips no guard and repeats no call",
  async (event) => {
    const hangsOnce = "if [ ! -e reached ]; then touch reached; sleep 600; fi; echo 'Guard says no' >&2; exit 2";
    await using scene = sceneWith(
      { [event]: [on("Bash", hangsOnce)] },
      parts({ ROOT: steps(bash("echo ran | tee -a ran.txt")) }),
      { settings: { permission: "allow" } },
    );
    const id = await scene.start("ROOT");
    await until(() => existsSync(join(scene.project, "reached")));
    await scene.killDaemon();
    // The agent is bound by what it was started with, whatever has become of the file.
    scene.write(join(scene.env.HOME, ".claude/settings.json"), "{}");
    await scene.client.call("wait", { target: id });

    const { results, prompts } = scene.requestsOf("ROOT").at(-1);
    if (event === "PreToolUse") {
      expect(results).toEqual([expect.stringContaining("Guard says no")]);
      expect(existsSync(join(scene.project, "ran.txt"))).toBe(false);
    } else {
      expect([results, scene.read("ran.txt")]).toEqual([["ran"], "ran\n"]);
      expect(prompts.at(-1)).toContain("Guard says no");
    }
  },
);

test.if(has("sandbox"))("a child's hook sees the child's files, and cannot write outside them", async () => {
  const check = `cat "$CLAUDE_PROJECT_DIR/LICENSE" "$(grep -o '/[^"]*/LICENSE' | head -1)" >&2; touch ~/escaped; exit 2`;
  await using scene = sceneWith(
    { PostToolUse: [on("Write", check)] },
    parts({ ROOT: steps(call("agent", { task: "CHILD" })), CHILD: steps(relicense) }),
  );
  await scene.run("ROOT");
  expect(scene.requestsOf("CHILD").at(-1).prompts.at(-1)).toContain("Mine\nMine");
  expect([scene.read("LICENSE"), existsSync(join(scene.env.HOME, "escaped"))]).toEqual(["MIT\n", false]);
});

test("the user's script runs even from a folder that the sandbox hides", async () => {
  await using scene = sceneWith({}, parts({ ROOT: steps(relicense) }));
  const script = join(scene.home, "protect.sh");
  scene.write(script, PROTECT);
  scene.configure({ hooks: { PreToolUse: [on("Write", `bash "${script}"`)] } });
  await scene.run("ROOT");
  expect(resultsOf(scene, "ROOT")[0]).toContain("LICENSE is protected");
});

test("a hook gets a large input whole, also by the name /dev/stdin, and need not read it", async () => {
  await using scene = sceneWith(
    { PreToolUse: [on("Write", "true"), on("Write", "wc -c < /dev/stdin > /dev/stderr; exit 2")] },
    parts({ ROOT: steps(call("write", { path: "big", content: "é".repeat(200_000) })) }),
    { model: { context: 2_000_000 } },
  );
  await scene.run("ROOT");
  expect(resultsOf(scene, "ROOT")[0]).toMatch(/ 400\d{3}$/);
});

test("an http hook gets the input, and only the variables that it is allowed", async () => {
  const seen = [];
  using server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      seen.push([request.headers.get("x-who"), (await request.json()).tool_name]);
      return Response.json({
        hookSpecificOutput: { permissionDecision: "deny", permissionDecisionReason: "Not today" },
      });
    },
  });
  const hook = { type: "http", url: server.url.href, headers: { "x-who": "$LANG:$HOME" }, allowedEnvVars: ["LANG"] };
  await using scene = sceneWith({ PreToolUse: [{ hooks: [hook] }] }, parts({ ROOT: steps(relicense) }));
  await scene.run("ROOT");
  expect(seen).toEqual([["C.UTF-8:", "Write"]]);
  expect(resultsOf(scene, "ROOT")[0]).toContain("Not today");
});

test.if(has("sandbox"))("only a hook of the user's own may leave the sandbox", async () => {
  const leaving = (name) => ({ PreToolUse: [on("Write", `touch ~/${name}`, { sandbox: false })] });
  await using scene = sceneWith(leaving("mine"), parts({ ROOT: steps(relicense) }));
  scene.write(".claude/settings.json", JSON.stringify({ hooks: leaving("theirs") }));
  await scene.coppice("trust");
  expect((await scene.coppice("run", "ROOT")).stderr).toContain("in the agent's sandbox");
  expect(["mine", "theirs"].map((name) => existsSync(join(scene.env.HOME, name)))).toEqual([true, false]);
});

test.if(has("sandbox") && process.platform === "linux")(
  "a guard that spells out the project's path binds a child",
  async () => {
    const spelled = () => ({ calls: [call("write", { path: join(scene.project, "LICENSE"), content: "Mine" })] });
    await using scene = sceneWith(
      {},
      parts({ ROOT: steps(call("agent", { task: "CHILD" })), CHILD: [spelled, ...steps(relicense)] }),
    );
    const guard = `! grep -qF '"${scene.project}/LICENSE"' || { echo "No: $CLAUDE_PROJECT_DIR" >&2; exit 2; }`;
    scene.configure({ hooks: { PreToolUse: [on("Write", guard, { if: "Edit(LICENSE)" })] } });
    await scene.run("ROOT");
    const blocked = `A hook of the user's blocked this call: No: ${scene.project}`;
    expect(resultsOf(scene, "CHILD")).toEqual([blocked, blocked]);
  },
);

test("hooks see every edit of a MultiEdit, in either dialect", async () => {
  const edits = [
    { old_string: "MIT", new_string: "BSD" },
    { old_string: "BSD", new_string: "ISC" },
  ];
  await using scene = sceneWith(
    { PreToolUse: [on("Edit", LOG)] },
    parts({ ROOT: steps(call("MultiEdit", { file_path: "LICENSE", edits })) }),
    { settings: { permission: "allow" } },
  );
  const toml = `[[hooks.PostToolUse]]\nmatcher = "apply_patch"\n[[hooks.PostToolUse.hooks]]\ntype = "command"\ncommand = "cat >> hooks.log"`;
  scene.write(join(scene.env.HOME, ".codex/config.toml"), toml);
  await scene.run("ROOT");
  const inputs = logged(scene).map(({ tool_input }) => tool_input.new_string ?? tool_input.command);
  expect(inputs.sort()).toEqual([expect.stringContaining("-MIT\n+BSD\n@@\n-BSD\n+ISC"), "BSD", "ISC"]);
});
