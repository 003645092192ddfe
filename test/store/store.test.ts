import { Database } from "bun:sqlite";
import { afterEach, beforeEach, expect, test } from "bun:test";
import { existsSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openDatabase } from "../../src/core/store/open.ts";
import { Store } from "../../src/core/store/store.ts";
import { CORE_SCHEMA } from "../../src/core/store/tables.ts";
import { ScriptedClock } from "../support/clock.ts";

const formatWith = (migrations = []) => ({
  schema: CORE_SCHEMA,
  migrations: migrations.map((sql) => (db) => db.run(sql)),
});

let folder: string;
let path: string;
let store: Store;
let commits: string[][];

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), "coppice-store-"));
  path = join(folder, "coppice.db");
  store = new Store(path, { clock: new ScriptedClock(), format: formatWith() });
  commits = [];
  store.onCommit((agentIds) => commits.push([...agentIds]));
});

afterEach(() => {
  store.close();
  rmSync(folder, { recursive: true });
});

const log =
  (agentId, text = "A line.") =>
  (tx) =>
    tx.transcripts.append(agentId, 0, { kind: "log", text });
const refuse = (agentId) => (tx) => {
  log(agentId)(tx);
  throw new Error("No.");
};
const outcomesOf = async (changes) => {
  const settled = await Promise.allSettled(changes.map((change) => store.transact(change)));
  return settled.map(({ reason }) => (reason ? (reason.code ?? reason.message) : "kept"));
};

/** As another process would see it. */
function onDisk(query, file = path) {
  using db = new Database(file, { readonly: true });
  return db.query(query).values().flat();
}

const logged = (file) => onDisk("SELECT agentId FROM entries", file);

test("the transitions of one turn share a synced commit, and none resolves before it", async () => {
  const writes = ["a", "b", "c"].map((id) => store.transact(log(id)).then(() => logged()));
  expect([store.read.transcripts.lastSeq("c"), logged(), commits]).toEqual([1, [], []]);

  expect(await Promise.all(writes)).toEqual(Array(3).fill(["a", "b", "c"]));
  expect(commits).toEqual([["a", "b", "c"]]);
  expect(store.db.query("PRAGMA synchronous").get()).toEqual({ synchronous: 2 });
});

test("a transition that throws leaves no trace, not even with listeners, and its neighbours are kept", async () => {
  expect(await outcomesOf([log("a"), refuse("b"), log("c")])).toEqual(["kept", "No.", "kept"]);

  expect([logged(), commits]).toEqual([["a", "c"], [["a", "c"]]]);
});

test("when the disk fills, no caller is told anything that rests on what was rolled back, and work goes on after", async () => {
  const { page_count } = store.db.query("PRAGMA page_count").get();
  store.db.run(`PRAGMA max_page_count = ${page_count}`);

  const outcomes = await outcomesOf([log("a"), refuse("b"), log("c", "x".repeat(100_000))]);
  store.db.run("PRAGMA max_page_count = 1000000");
  await store.transact(log("d"));

  expect(outcomes).toEqual(["disk_full", "disk_full", "disk_full"]);
  expect([logged(), commits]).toEqual([["d"], [["d"]]]);
});

test("closing commits what is due, and refuses what comes later", async () => {
  const write = store.transact(log("a"));
  store.close();
  await write;

  expect([await outcomesOf([log("b")]), logged()]).toEqual([["daemon_leaving"], ["a"]]);
});

test("nothing can be written outside a transition, even through a transaction that was kept", async () => {
  const kept = await store.transact((tx) => tx);

  for (const tables of [store.read, kept]) expect(() => log("a")(tables)).toThrow("inside Store.transact");
  expect(logged()).toEqual([]);
});

const MIGRATIONS = ["CREATE TABLE second (x INT)", "CREATE TABLE third (x INT)"];
const versionOf = (file) => onDisk("PRAGMA user_version", file)[0];

test("an older store is backed up, then migrated", async () => {
  await store.transact(log("a"));
  store.close();

  openDatabase(path, formatWith(MIGRATIONS)).close();

  const backup = `${path}.format-1.backup`;
  expect([versionOf(path), logged(), onDisk("SELECT * FROM third")]).toEqual([3, ["a"], []]);
  expect([versionOf(backup), logged(backup)]).toEqual([1, ["a"]]);
});

test("a migration that fails changes nothing, and can be tried again", () => {
  store.close();

  expect(() => openDatabase(path, formatWith([MIGRATIONS[0], "NOT SQL"]))).toThrow("syntax error");
  expect(versionOf(path)).toBe(1);

  openDatabase(path, formatWith(MIGRATIONS)).close();
  expect(versionOf(path)).toBe(3);
});

test("a newer store is refused, and left as it is", () => {
  store.close();
  openDatabase(path, formatWith(MIGRATIONS)).close();
  const bytes = readFileSync(path);

  expect(() => openDatabase(path, formatWith())).toThrow(/newer Coppice \(format 3; this one reads 1\)\. Upgrade/);

  expect(readFileSync(path).equals(bytes)).toBe(true);
  expect(existsSync(`${path}.format-3.backup`)).toBe(false);
});
