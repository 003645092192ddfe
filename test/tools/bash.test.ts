import { afterAll, expect, mock, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { judge } from "../../src/permissions/judge.ts";
import { bash } from "../../src/tools/bash.ts";
import { read } from "../../src/tools/read.ts";
import { write } from "../../src/tools/write.ts";
import { rules, site } from "../permissions/site.ts";
import { has, PYTHON } from "../support/needs.ts";

const { agent, worktree, remove } = site();
afterAll(remove);
const child = agent("child");

async function inBackground(input) {
  const stop = new AbortController();
  let mail = Promise.resolve("");
  const background = async (command) => {
    mail = command.run(stop.signal, { onOutput: mock(), onPorts: mock() });
    return "b1";
  };
  const { text } = await bash.run(input, { ...child, background });
  return { text, mail, stop, log: /\S+\.log/.exec(text)[0] };
}

test("a command runs in the agent's folder", async () => {
  const directory = `${worktree("child")}/src`;
  expect(await bash.run({ command: "pwd" }, agent("child", { directory, isMounted: false }))).toEqual({
    text: directory,
    exitCode: 0,
  });
  expect(await bash.run({ command: "true" }, child)).toEqual({ text: "(no output)", exitCode: 0 });
});

test("a failure and a timeout are errors that say how the command ended", async () => {
  const failed = { text: "no\n[The command exited with code 2.]", exitCode: 2, isError: true };
  expect(await bash.run({ command: "echo no; exit 2" }, child)).toEqual(failed);
  const late = { text: expect.stringContaining("timed out after 0.02 s"), exitCode: null, isError: true };
  expect(await bash.run({ command: "sleep 100", timeout: 0.02 }, child)).toEqual(late);
});

test("a job's mail has its exit code and tail, and the agent may read the rest", async () => {
  const { text, mail, log } = await inBackground({ command: "seq 5000; exit 4", background: "job" });
  expect(text).toContain("job b1");
  expect((await mail).text).toMatch(/exited with code 4.*\n5000$/s);
  expect((await mail).text.length).toBeLessThan(5000);
  expect(readFileSync(log, "utf8")).toStartWith("1\n2\n");
  expect(await judge([{ kind: "read", path: log }], child)).toEqual({ action: "allow" });
});

test("a service's log can be read while it runs, and is bounded", async () => {
  const command = "head -c 40000000 /dev/zero; echo ready; sleep 100";
  const { mail, stop, log } = await inBackground({ command, background: "service" });
  while (!existsSync(log) || (await Bun.file(log).slice(-6).text()) !== "ready\n") await Bun.sleep(10);
  stop.abort();
  expect((await mail).text).toContain("was stopped");
  expect(Bun.file(log).size).toBeLessThan(10_000_000);
});

test.if(has("python"))("the start of a service waits for a port while the service is busy building", async () => {
  const build = "while ((SECONDS < 8)); do :; done";
  const server = `${PYTHON} -m http.server -b 127.0.0.1 0`;
  const { text, mail, stop } = await inBackground({ command: `${build}; ${server}`, background: "service" });
  stop.abort();
  await mail;
  expect(text).toContain("The user opens http://127.0.0.1:");
});

test("a command that no shell could be given is refused with the remedy", () => {
  const problem = (command) => bash.input.safeParse({ command }).error.issues[0].message;
  expect(problem("é".repeat(70_000))).toContain("write tool");
  expect(problem("echo \0")).toContain("NUL");
});

test("only commands that may write keep their order", () => {
  expect(["git diff", "npm test"].map((command) => bash.writes({ command }))).toEqual([false, true]);
});

test.if(has("bubblewrap"))("commands and file tools share a /tmp", async () => {
  const path = `/tmp/${crypto.randomUUID()}`;
  expect(await judge(await write.access({ path }, child), child)).toEqual({ action: "allow" });
  await write.run({ path, content: "one\n" }, child);
  await bash.run({ command: `echo two >> ${path}` }, child);
  expect((await read.run({ path }, child)).text).toBe("1\tone\n2\ttwo");
  expect(existsSync(path)).toBe(false);
});

test.if(has("sandbox"))(
  "an agent that may edit only some files is sent to the file tools, and not to the user",
  async () => {
    const migrator = agent("child", { rules: rules("edit deny", "edit allow db/*") });
    const { text } = await bash.run({ command: "mkdir db" }, migrator);
    expect(text).toContain("with the file tools");
    expect(text).not.toContain("unsandboxed");
  },
);
