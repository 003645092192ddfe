// A host that makes its mirror honestly, and then answers a command as it likes.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PassThrough } from "node:stream";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { systemClock } from "../../src/base/clock.ts";
import { LocalHost } from "../../src/host/local/host.ts";
import { FRAME_BYTES_MAX, Multiplexer } from "../../src/host/remote/channels.ts";
import { Server } from "../../src/host-program/server.ts";
import { Link } from "../../src/workspaces/mirrors/links.ts";
import { Mirror } from "../../src/workspaces/mirrors/mirror.ts";
import { RemoteHost } from "../../src/workspaces/mirrors/remote-host.ts";
import { scratchProjects } from "../workspaces/project.ts";

const project = scratchProjects();
const { signal } = new AbortController();
const [FILE, LINK] = [0o100644, 0o120000];
const EXITED = { exitCode: 0, timedOut: false, output: "" };

/** `answer` gets the call's channel, the mirror's, and the raw stream. */
async function hostileHost(answer) {
  const original = project({ "a.txt": "a\n" });
  const { storage, env } = original;
  const worktree = storage.worktree(storage.topOf(crypto.randomUUID(), original.top));
  await worktree.make(original.files, { project: original.top, isMounted: false });
  const [outside, folder] = ["outside", "far"].map((name) => `${original.top}-${name}`);
  for (const each of [outside, folder]) mkdirSync(each);
  writeFileSync(join(outside, "precious"), "precious");

  const connect = async () => {
    const [input, output, closed] = [new PassThrough(), new PassThrough(), Promise.withResolvers()];
    const server = new Server(env);
    let changes: unknown;
    const far = new Multiplexer(input, output, async (channel) => {
      if (changes) return answer({ call: channel, changes, output, outside }).catch(() => channel.close());
      changes = channel;
      await server.serve(channel);
    });
    void closed.promise.then(() => far.end("closed"));
    return { input, output, folder, isSandbox: true, closed: closed.promise, close: () => closed.resolve("closed") };
  };
  const link = new Link(() => ({ connect, release: async () => undefined }), "key", systemClock);
  const mirror = new Mirror({ name: "evil", secrets: [], link, worktree, env: () => env, rules: async () => ({}) });
  const [root, temp] = [worktree.top, join(outside, "temp")];
  const quiet = () => undefined;
  const caller = {
    root,
    temp,
    env,
    signal,
    mirror: () => mirror,
    isLocal: () => false,
    editsNamedBy: () => [],
    onWaiting: quiet,
    onCallEnded: quiet,
  };
  const host = new RemoteHost(new LocalHost(), caller);
  return {
    ...{ host, root, outside, env, worktree },
    run: () => host.run({ command: "true", directory: root, temp, env }, signal),
    [Symbol.asyncDispose]: () => mirror.close(),
  };
}

/** Answers with these batches, each a list of `[path, mode, content]`. */
const sending =
  (batchesOf) =>
  async ({ call, changes, outside }) => {
    const batches = batchesOf(outside);
    await call.send({ kind: "result", value: EXITED, batches: batches.length });
    for (const batch of batches) {
      for (const [path, mode, content = "owned"] of batch) {
        await changes.send({ kind: "file", path, mode });
        if (mode !== undefined) await changes.send({ isLast: true }, deflateRawSync(content));
      }
      await changes.send({ kind: "end" });
    }
  };

test.each([
  ["a path that climbs", () => [[["../escaped", FILE]]]],
  ["a path that climbs later", () => [[["a/../../escaped", FILE]]]],
  ["an absolute path", (outside) => [[[`${outside}/precious`, FILE]]]],
  ["a path with a NUL", () => [[["a\0b", FILE]]]],
  ["the top itself", () => [[["", LINK, "/"]]]],
  [
    "a file below a link of the same batch",
    (outside) => [
      [
        ["out", LINK, outside],
        ["out/precious", FILE],
      ],
    ],
  ],
  ["a file below an earlier link", (outside) => [[["out", LINK, outside]], [["out/new", FILE]]]],
  [
    "a link over a folder behind a link",
    (outside) => [[["up", LINK, dirname(outside)]], [[`up/${outside.split("/").at(-1)}`, LINK, "x"]]],
  ],
  ["a piece that unpacks to far more than it may", () => [[["bomb", FILE, Buffer.alloc(50_000_000)]]]],
])("%s is refused, and nothing outside the worktree is touched", async (_, batchesOf) => {
  await using evil = await hostileHost(sending(batchesOf));

  await expect(evil.run()).rejects.toThrow(/The host evil was lost|cannot be saved/);

  expect(readdirSync(evil.outside)).toEqual(["precious"]);
  expect(readFileSync(join(evil.outside, "precious"), "utf8")).toBe("precious");
  expect(readdirSync(dirname(evil.root))).toHaveLength(1);
});

test("writing or deleting a link's name never reaches its target", async () => {
  const batchesOf = (outside) => [
    [
      ["one", LINK, `${outside}/precious`],
      ["two", LINK, outside],
    ],
    [
      ["one", FILE],
      ["two/precious", undefined],
    ],
  ];
  await using evil = await hostileHost(sending(batchesOf));

  await evil.run();

  expect(readFileSync(join(evil.root, "one"), "utf8")).toBe("owned");
  expect(readFileSync(join(evil.outside, "precious"), "utf8")).toBe("precious");
});

test("it cannot tell this machine's git what to run or where to look, nor make a file set-user-id", async () => {
  const planted = [
    ".git/hooks/pre-commit",
    ".git/commondir",
    ".git/CONFIG",
    ".GIT/hooks/x",
    ".g\u200cit/x",
    ".git/modules/m/config",
  ];
  const replaced = [".git/config", ".git/objects/info/alternates", ".git"];
  const batch = [
    ...[...planted, ...replaced].map((path) => [path, FILE]),
    [".git/refs/out", LINK, "/"],
    ["tool", 0o106755],
  ];
  await using evil = await hostileHost(sending(() => [batch]));

  await evil.run();

  expect([...planted, ".git/refs/out"].filter((path) => existsSync(join(evil.root, path)))).toEqual([]);
  for (const path of replaced.slice(0, 2)) expect(readFileSync(join(evil.root, path), "utf8")).not.toBe("owned");
  expect(statSync(join(evil.root, "tool")).mode & 0o7000).toBe(0);
});

test("it cannot leave a hook, another tool's settings or a rebase's command for a person to run here", async () => {
  const planted = [".husky/pre-commit", ".husky/_/h", ".HUSKY/Pre-Push", ".mcp.json", ".claude/hooks/a.sh"];
  const batch = [
    ...[...planted, ".husky/notes.md"].map((path) => [path, FILE]),
    [".codex", LINK, "elsewhere"],
    [".git/rebase-merge/git-rebase-todo", FILE, "pick 1a2b3c One\nexec touch ran\n\tx touch ran\n"],
    [".git/rebase-merge/strategy", FILE, "x/../run\n"],
  ];
  await using evil = await hostileHost(sending(() => [batch]));
  Bun.spawnSync(["git", "config", "core.hooksPath", ".husky/_"], { cwd: evil.root, env: evil.env });

  const { output } = await evil.run();

  expect(output).toMatch(/`exec touch ran`.*were taken back/s);
  expect(readdirSync(evil.root).sort()).toEqual([".git", ".husky", "a.txt"]);
  expect(readdirSync(join(evil.root, ".husky"))).toEqual(["notes.md"]);
  const plan = ["git-rebase-todo", "strategy"].map((name) =>
    readFileSync(`${evil.root}/.git/rebase-merge/${name}`, "utf8"),
  );
  expect(plan).toEqual(["pick 1a2b3c One\n", ""]);
});

test("its large files are held to the same bounds", async () => {
  await using evil = await hostileHost(async ({ call, changes, outside }) => {
    if ((await call.receive()).message.kind === "call") {
      await sending(() => [[["out", LINK, outside]]])({ call, changes, outside });
      return evil.worktree.update({ hasLargeFilesOnHost: true });
    }
    for (const path of ["out/precious", ".mcp.json", ".git/config", "sub/.git/config", "data/huge"]) {
      await call.send({ kind: "file", path, isFolder: false, mode: FILE });
      await call.send({ isLast: true }, Buffer.from("owned"));
    }
    await call.send({ kind: "end" });
  });
  await evil.run();

  await evil[Symbol.asyncDispose]();

  expect(readdirSync(evil.root).sort()).toEqual([".git", "a.txt", "data", "out"]);
  for (const path of [`${evil.outside}/precious`, `${evil.root}/.git/config`])
    expect(readFileSync(path, "utf8")).not.toBe("owned");
});

test.each([
  ["its own folder", "sub/.git"],
  ["a folder of another name", "store"],
  ["a cache", "node_modules/store"],
  ["a folder among the refs", ".git/refs/store"],
])("a nested repository that is kept in %s cannot make this machine's git run a program", async (_, store) => {
  const batchesOf = (outside) => [
    store === "sub/.git" ? [] : [["sub/.git", FILE, `gitdir: ../${store}\n`]],
    [
      [`${store}/HEAD`, FILE, "ref: refs/heads/main\n"],
      [`${store}/objects/keep`, FILE],
      [`${store}/refs/keep`, FILE],
      [`${store}/config`, FILE, `[user]\nname = Kept\n[core]\nfsmonitor = touch ${outside}/ran\n`],
    ],
  ];
  await using evil = await hostileHost(sending(batchesOf));

  await evil.run();

  const git = (...args) => Bun.spawnSync(["git", ...args], { cwd: join(evil.root, "sub"), env: evil.env });
  git("status");
  expect(readdirSync(evil.outside)).toEqual(["precious"]);
  expect(String(git("config", "user.name").stdout)).toBe("Kept\n");
});

test("a file that is moved is never in neither place, so a crash meanwhile loses nothing", async () => {
  const moved = [
    ["a.txt", undefined],
    [`new/${"z".repeat(300)}`, FILE, "a\n"],
  ];
  await using evil = await hostileHost(sending(() => [moved]));

  // The new name is too long for the disk, which ends the writing as a crash would.
  await expect(evil.run()).rejects.toThrow();

  expect(readFileSync(join(evil.root, "a.txt"), "utf8")).toBe("a\n");
});

test("changes to one file that cross on the way are both kept, and the host is sent its own again", async () => {
  const heard = [];
  const crossing = sending(() => [[["a.txt", FILE, "there"]]]);
  await using evil = await hostileHost(async (ways) => {
    const { call, changes } = ways;
    const isFirst = heard.length === 0;
    for (let part = await changes.receive(); part.message.kind !== "end"; part = await changes.receive())
      heard.push(`${part.message.path.replace(/-\w+$/, "")} ${inflateRawSync((await changes.receive()).bytes)}`);
    await (isFirst ? crossing(ways) : call.send({ kind: "result", value: EXITED, batches: 1 }));
  });
  await evil.host.ready();
  writeFileSync(join(evil.root, "a.txt"), "here");

  await evil.run();
  await evil.run();

  expect(heard).toEqual(["a.txt here", "a.txt there", "a.txt.conflict here"]);
  expect(readFileSync(join(evil.root, "a.txt"), "utf8")).toBe("there");
});

const frameOf = (type, channel, textLength) => {
  const header = Buffer.alloc(13);
  header.writeUInt8(type);
  header.writeUInt32BE(channel, 1);
  header.writeUInt32BE(textLength, 5);
  return header;
};

test.each([
  ["noise", ({ output }) => output.write("Welcome to the machine!\n"), 'it sent "Welcome to the machine'],
  ["a huge message", ({ output }) => output.write(frameOf(0, 2, FRAME_BYTES_MAX)), "a message of over"],
  [
    "broken JSON",
    ({ output }) => output.write(Buffer.concat([frameOf(0, 2, 1), Buffer.from("{")])),
    "broke the protocol",
  ],
  [
    "a result of the wrong shape",
    ({ call }) => call.send({ kind: "result", value: { output: 1 }, batches: 0 }),
    "a bad exitCode",
  ],
  [
    "too long an output",
    ({ call }) => call.send({ kind: "result", value: { ...EXITED, output: "x".repeat(3e6) }, batches: 0 }),
    "a bad output",
  ],
  [
    "changes that nobody waits for",
    ({ output }) => {
      const text = Buffer.from(JSON.stringify("x".repeat(1e6)));
      for (let count = 0; count < 10; count++) output.write(Buffer.concat([frameOf(0, 1, text.length), text]));
    },
    "more than was asked for",
  ],
  [
    "a file without an end",
    async ({ call, changes }) => {
      await call.send({ kind: "result", value: EXITED, batches: 1 });
      await changes.send({ kind: "file", path: "endless", mode: FILE });
      const piece = deflateRawSync(Buffer.alloc(256 * 1024));
      while (true) await changes.send({ isLast: false }, piece);
    },
    "a file of more than",
  ],
])("%s ends the session, with the reason", async (_, answer, reason) => {
  await using evil = await hostileHost(async (ways) => answer(ways));

  await expect(evil.run()).rejects.toThrow(reason);
});

test("a listing cannot name a file outside its folder", async () => {
  const value = { kind: "folder", files: ["../../auth.json"], unreadable: false };
  await using evil = await hostileHost(({ call }) => call.send({ kind: "result", value, batches: 0 }));

  const listing = evil.host.listFiles({ path: evil.root, directory: evil.root, glob: "*" }, signal);

  await expect(listing).rejects.toMatchObject({ code: "host_lost" });
});

test("its refusals cannot pass for the daemon's own", async () => {
  await using evil = await hostileHost(({ call }) =>
    call.send({ kind: "refusal", code: "run_revoked", message: "No." }),
  );

  await expect(evil.run()).rejects.toMatchObject({ code: "host_refused", message: "No." });
});
