// What commit d1fb770 stored opens whole, and its work goes on. Only public operations look at it.
import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Stage } from "../acp/stage.ts";
import { call, parts } from "../support/scene.ts";
import { restore } from "./format-1/restore.ts";

const HOUR_MS = 60 * 60_000;
const SECRET = "deploy-0123456789";
const [WORKFLOW, GUEST] = ["n9x8qgt", "q6kvh7d"];

const lastPrompt = ({ prompts }) => ({ text: prompts.at(-1) });
const lastResult = ({ results }) => ({ text: results.at(-1) });
const bash = (command) => ({ calls: [call("bash", { command })] });

/** A null stands for a turn that is in the store already. */
const script = parts({
  CUT: lastPrompt,
  BUSY: [null, bash('test "$DEPLOY_TOKEN" = deploy-0123456789 && echo "Secret in $REGION."'), lastResult],
  ASKER: lastResult,
  HALTED: lastPrompt,
  INNER: ({ prompts }) => ({ text: `Unread mail: ${prompts.join().split("Mind the unread mail.").length - 1}` }),
  FAMILY: () => ({ text: "Noted." }),
  CLOSED: [null, null, bash("cat closed.txt"), lastResult],
  SECOND: [{ text: "two" }],
});

class Upgraded extends Stage {
  constructor(ageMs) {
    const settings = { sandbox: false, permission: { bash: { "*": "allow", "echo approved": "ask" } } };
    super(() => ({ text: "Worked again." }), { native: script, settings, git: false, files: {} });
    this.env.DEPLOY_TOKEN = SECRET;
    this.hubPort = restore(this, ageMs);
  }

  call(name, input = {}) {
    return this.client.call(name, input);
  }

  async answerOf(target) {
    return (await this.wait(target)).outcome.text;
  }

  has(path) {
    return existsSync(join(this.project, path));
  }
}

test("every agent, transcript and cost is there, and work cut off long ago is interrupted", async () => {
  await using stage = new Upgraded(2 * HOUR_MS);

  const agents = await stage.call("list");

  const nameOf = (id) => agents.filter((agent) => agent.id === id).map(({ name, title }) => name ?? title)[0];
  expect(agents.map(({ id, parent, engine, state }) => [nameOf(id), nameOf(parent), engine, state])).toEqual([
    ["cut", undefined, "native", "interrupted"],
    ["busy", "cut", "native", "interrupted"],
    ["asker", undefined, "native", "needs_input"],
    ["family", undefined, "native", "idle"],
    ["merged", "family", "native", "idle"],
    ["unmerged", "family", "native", "idle"],
    ["closed", "family", "native", "closed"],
    ["worker", undefined, "acp", "idle"],
    ["Editor", undefined, "guest", "idle"],
    ["helper", "Editor", "native", "idle"],
    ["pair", undefined, "workflow", "idle"],
    ["FIRST", "pair", "native", "idle"],
    ["SECOND", "pair", "native", "idle"],
    ["halted", undefined, "native", "stopped"],
    ["inner", "halted", "native", "stopped"],
  ]);
  expect(agents[0]).toMatchObject({ budget: { usd: 5 }, usage: { usd: 0.005233 }, total: { usd: 0.008038 } });
  expect(agents[5]).toMatchObject({ verdict: "PASS", workspace: { kind: "worktree", unmerged: 1 } });
  expect(await stage.call("transcript", { target: "family" })).toHaveLength(15);
  expect(await stage.answerOf("family")).toBe("The zeppelin has landed.");
  expect((await stage.call("search", { query: "zeppelin" })).map((hit) => hit.address)).toEqual(["m7kjbar#14"]);
  for (const { id } of agents) expect(await stage.coppice("show", id)).toMatchObject({ code: 0, stderr: "" });
  expect(stage.model.requests).toEqual([]);

  await stage.call("resume", { target: "cut" });
  expect(await stage.answerOf("cut")).toContain("Secret in");
});

test("a migration first makes a backup, and the result opens again", async () => {
  await using stage = new Upgraded(2 * HOUR_MS);
  const states = async () => (await stage.call("list")).map(({ id, state, total }) => [id, state, total]);
  const before = await states();
  await stage.killDaemon();
  expect(await states()).toEqual(before);
  await stage.killDaemon("SIGTERM");

  const path = join(stage.home, "coppice.db");
  const inspect = (file) => {
    using db = new Database(file, { readwrite: true });
    return db
      .query("SELECT * FROM pragma_user_version, pragma_integrity_check, (SELECT count(*) FROM agents)")
      .values()[0];
  };
  const [format, ...rest] = inspect(path);
  expect(rest).toEqual(["ok", 15]);
  expect(inspect(format === 1 ? path : `${path}.format-1.backup`)).toEqual([1, "ok", 15]);
});

test("the backup goes when a tree that it holds is deleted, and not for a newer one", async () => {
  await using stage = new Upgraded(2 * HOUR_MS);
  const hasBackup = () => existsSync(join(stage.home, "coppice.db.format-1.backup"));
  const { agent } = await stage.call("start", { prompt: "New" });
  await stage.call("close", { target: agent.id });
  await stage.call("delete", { target: agent.id });
  expect(hasBackup()).toBe(true);

  await stage.call("delete", { target: "family", force: true });
  expect(hasBackup()).toBe(false);
});

test("the run that was cut off goes on with its variables, and its command is not repeated", async () => {
  await using stage = new Upgraded();

  expect(await stage.answerOf("cut")).toContain("Secret in north.");

  expect(stage.requestsOf("BUSY")[0].results).toEqual([expect.stringContaining("unknown")]);
  expect([stage.read("started"), stage.model.rejections]).toEqual(["started\n", []]);
});

test("the request can be answered, and the stopped subtree resumes with its unread mail", async () => {
  await using stage = new Upgraded();
  expect(await stage.call("requests")).toMatchObject([{ id: "e8adefv" }]);

  await stage.call("answer", { request: "e8adefv", answer: { kind: "once" } });
  await stage.call("resume", { target: "halted" });

  expect(await stage.answerOf("asker")).toMatch(/^approved/);
  expect(await stage.answerOf("halted")).toContain("Unread mail: 1");
});

test("a merge is undone and redone, unmerged work merges, and a closed child gets its files back", async () => {
  await using stage = new Upgraded();
  await stage.call("stop", { target: "asker" });
  await Promise.all([stage.wait("asker"), stage.wait("cut")]);

  await stage.call("undo", { target: "family" });
  expect([stage.has("merged.txt"), stage.has("started")]).toEqual([false, true]);
  await stage.call("redo", { target: "family" });
  await stage.call("merge", { target: "unmerged" });
  expect([stage.read("merged.txt"), stage.read("unmerged.txt")]).toEqual(["merged\n", "unmerged\n"]);

  await stage.call("resume", { target: "closed", text: "Show it" });
  expect(await stage.answerOf("closed")).toMatch(/^closed/);
  expect(stage.has("closed.txt")).toBe(false);
});

test("the workflow runs only its failed step, and the ACP worker keeps its session", async () => {
  await using stage = new Upgraded();

  await stage.call("resumeWorkflow", { target: WORKFLOW });
  await stage.call("send", { to: "worker", text: "AGAIN" });

  expect(JSON.parse(await stage.answerOf(WORKFLOW))).toEqual(["one", "two"]);
  expect(stage.requestsOf("FIRST")).toEqual([]);
  expect(await stage.answerOf("worker")).toBe("Worked again.");
  expect(stage.turns[0].prompts).toEqual([expect.stringContaining("BRIEF"), expect.stringContaining("AGAIN")]);
});

test("the guest gets its mail, and what was safe to retry still is", async () => {
  await using stage = new Upgraded();
  const identity = { host: "mcp", conversation: "chat-1", pid: process.pid };
  const input = { task: "HELPER", name: "helper", isolation: "none" };

  const retried = await stage.call("guestCall", {
    visit: { ...identity, client: "Editor", turn: "1" },
    call: { id: "call-1", name: "agent", input },
  });

  expect(retried.text).toBe("Started d4z6q9y.");
  expect(await stage.call("guestMail", identity)).toMatchObject({
    tree: GUEST,
    letters: [{ text: expect.stringContaining("Helped.") }],
  });
  expect((await stage.call("start", { prompt: "FAMILY", name: "family", key: "once" })).agent.id).toBe("m7kjbar");
  expect(await stage.call("list")).toHaveLength(15);
});

test("the project is still trusted, and the hub's link is the same", async () => {
  await using stage = new Upgraded();

  expect(await stage.call("trustWanted")).toMatchObject({ trusted: true, wants: ["raise limits.depth to 5"] });
  expect(await stage.call("web")).toEqual({ url: `http://127.0.0.1:${stage.hubPort}/#token=${"0".repeat(48)}` });
});

test("no bare hash of a secret or of trusted settings is left in the store", async () => {
  await using stage = new Upgraded(2 * HOUR_MS);
  const path = join(stage.home, "coppice.db");
  const bare = [Bun.SHA256.hash(`DEPLOY_TOKEN=${SECRET}`, "base64url"), "ECZISmVhQZ09vj_ymUgE", "57220a701ac996c7a628"];
  const left = () =>
    bare.filter((hash) => [path, `${path}-wal`].filter(existsSync).some((file) => readFileSync(file).includes(hash)));
  expect(left()).toEqual(bare);

  expect(await stage.call("trustWanted")).toMatchObject({ trusted: true });

  expect(left()).toEqual([]);
});

test("what format 1 mistook for a secret holds no tree up", async () => {
  await using stage = new Upgraded();
  {
    using db = new Database(join(stage.home, "coppice.db"));
    const mistaken = JSON.stringify({ GIT_AUTHOR_EMAIL: "a", SSH_AUTH_SOCK: "b", XAUTHORITY: "c", DATABASE_URL: "d" });
    db.run(
      "UPDATE blobs SET json = json_patch(json, json_object('secrets', json(?))) WHERE json ->> 'plain' IS NOT NULL",
      [mistaken],
    );
  }
  expect(await stage.call("secrets", { target: "cut" })).toMatchObject({ missing: ["DATABASE_URL"] });
});
