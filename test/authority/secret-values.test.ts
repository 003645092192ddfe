import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { secretValuesOf } from "../../src/config/secret-values.ts";
import { has } from "../support/needs.ts";
import { call, parts, Scene } from "../support/scene.ts";
import { bash, doing, resultsOf, waiting } from "./support.ts";

const ENV_FILES = {
  ".env": "\ufeffSTRIPE_KEY='live4f9a8b7c6d'\r\nexport DB_PASSWORD=swordfish # weak\r\nPORT=3000\r\n",
  "apps/web/.env.local": 'DATABASE_URL=postgres://app:pw77aa88bb@db/app\nSIGNING_KEY="row1aaaaaaaa\nrow2bbbbbbbb"\n',
};
const IN_FILES = ["live4f9a8b7c6d", "swordfish", "pw77aa88bb", "row1aaaaaaaa", "row2bbbbbbbb"];

function sceneWith(byWord, files = {}) {
  return new Scene(parts(byWord), { files: { ".gitignore": ".env\n.env.local\n", ...ENV_FILES, ...files } });
}

/** Those of the values that a model was sent, or that the store holds. */
function leaked(scene, values) {
  const stored = readdirSync(scene.home).filter((name) => name.startsWith("coppice.db"));
  const texts = stored.map((name) => readFileSync(`${scene.home}/${name}`, "latin1"));
  const sent = JSON.stringify([scene.requestsOf("ROOT"), scene.requestsOf("CHILD")]);
  return values.filter((value) => [sent, ...texts].some((text) => text.includes(value)));
}

test.if(has("bubblewrap"))(
  "no output takes a secret to the model or the store, and programs still get it",
  async () => {
    const env = { NPM_TOKEN: "npm0a1b2c3d4e", OPENAI_API_KEY: "provider5f6e7d8c", ACME: "Zk3vQ9xLm2Rt7Yp1Wn8Bc4Hs" };
    const looks = [
      bash("grep -r . --exclude-dir=.git ."),
      bash("env; cat ~/.bashrc"),
      bash("sh app.sh | tee out.log"),
      call("read", { path: "out.log" }),
      call("grep", { pattern: "key", path: "out.log" }),
      bash("sh app.sh", { background: "job" }),
    ];
    const byWord = {
      ROOT: doing(...looks, call("agent", { task: "CHILD", check: "sh app.sh; false" })),
      CHILD: doing(...looks),
    };
    const app = `key=$(grep -o "live[0-9a-f]*" .env)
      echo "key $key of $(expr length $key), token $NPM_TOKEN of $(expr length $NPM_TOKEN)"`;
    await using scene = sceneWith(byWord, { "app.sh": app });
    scene.write(`${scene.env.HOME}/.bashrc`, `export OPENAI_API_KEY=${env.OPENAI_API_KEY}\n`);
    await scene.spawn(["run", "ROOT"], { env }).done;
    expect(leaked(scene, [...IN_FILES, ...Object.values(env)])).toEqual([]);
    for (const word of ["ROOT", "CHILD"]) {
      const seen = JSON.stringify(scene.requestsOf(word));
      expect(seen).toContain("key [secret STRIPE_KEY] of 14, token [secret NPM_TOKEN] of 13");
      expect(seen).toContain("PORT=3000");
    }
  },
);

test.if(has("bubblewrap"))("a .env file that the user lets the agent read is shown, and no other", async () => {
  const byWord = { ROOT: doing([call("read", { path: ".env" }), bash("cat .env; grep -r pw77 apps")]) };
  await using scene = sceneWith(byWord);
  await scene.coppice("run", "--auto", "ROOT");
  expect(resultsOf(scene, "ROOT")).toEqual([
    expect.stringContaining("live4f9a8b7c6d"),
    expect.stringMatching(/live4f9a8b7c6d.*app:\[secret DATABASE_URL\]@db/s),
  ]);
});

test("sample values and plain words stay legible, and a placeholder is never written to a file", async () => {
  const text = "POSTGRES_PASSWORD=postgres\nJWT_SECRET=sample123456\nA swordfish is a fish.";
  const byWord = {
    ROOT: doing([call("read", { path: "notes" }), call("write", { path: "notes", content: "[secret STRIPE_KEY]" })]),
  };
  await using scene = sceneWith(byWord, { notes: text, "db/.env": text, "db/.env.example": "JWT_SECRET=sample123456" });
  await scene.coppice("run", "ROOT");
  expect(resultsOf(scene, "ROOT")).toEqual([
    expect.not.stringContaining("[secret"),
    expect.stringContaining("stands for a secret"),
  ]);
  expect(scene.read("notes")).toBe(text);
});

test("a value that the project's own source has is shown and can be edited, unlike one of a committed .env", async () => {
  const source = 'const secret = env.JWT_SECRET ?? "dev-secret-123"; // swordfish';
  const edit = call("edit", { path: "app.js", old: '"dev-secret-123"', new: "missing()" });
  const byWord = { ROOT: doing([call("read", { path: "app.js" }), call("read", { path: "out.log" })], edit) };
  await using scene = sceneWith(byWord, {
    "app.js": source,
    ".env.production": "JWT_SECRET=dev-secret-123\nAPI_KEY=prod8c7d6e5f",
  });
  scene.write("out.log", "prod8c7d6e5f DB_PASSWORD=swordfish");
  await scene.coppice("run", "ROOT");
  expect(resultsOf(scene, "ROOT").slice(0, 2)).toEqual([
    expect.stringContaining(source),
    expect.stringContaining("[secret API_KEY] DB_PASSWORD=[secret DB_PASSWORD]"),
  ]);
  expect(scene.read("app.js")).toContain("?? missing()");
});

test("a generated value is hidden even where it was committed, or pasted into a template", async () => {
  const byWord = { ROOT: doing([call("read", { path: "app.js" }), call("read", { path: ".env.example" })]) };
  await using scene = sceneWith(byWord, { "app.js": 'pay("live4f9a8b7c6d")', ".env.example": "K=live4f9a8b7c6d" });
  await scene.coppice("run", "ROOT");
  expect(resultsOf(scene, "ROOT")).toEqual([
    expect.stringContaining('pay("[secret STRIPE_KEY]")'),
    expect.stringContaining("K=[secret STRIPE_KEY]"),
  ]);
});

test.each(["minio123", "user_profile_cache_v2", "acme-uploads-2024", "AKIAIOSFODNN7EXAMPLE"])(
  "the default %s is shown where the project's source has it",
  async (value) => {
    const files = { "app.js": `use("${value}")`, "lib/.env": `STORE_KEY=${value}` };
    await using scene = sceneWith({ ROOT: doing(call("read", { path: "app.js" })) }, files);
    expect((await scene.coppice("run", "ROOT")).stdout).toContain(files["app.js"]);
  },
);

test("a password that is a plain word is hidden in a login's base64, and not in other encoded text", async () => {
  const texts = ["swordfish", "swordfish\n", "me:swordfish", "The swordfish is a large fish."].map((text) =>
    btoa(text),
  );
  await using scene = sceneWith({ ROOT: doing(texts.map((text) => bash(`echo '"${text}"'`))) });
  await scene.coppice("run", "ROOT");
  const hidden = expect.stringContaining("[secret DB_PASSWORD]");
  expect(resultsOf(scene, "ROOT")).toEqual([hidden, hidden, hidden, `"${texts[3]}"`]);
});

test("a value is hidden in base64 at any alignment, in hex, and escaped for a URL or for JSON", async () => {
  const value = `k9/Zq+"é&x ${"Lm2Rt7Yp1~?>".repeat(6)}`;
  const bytes = (before) => Buffer.from(`${before}${value}\n`);
  const spellings = [
    ...["", "a", "me", "me:"].map((before) => bytes(before).toBase64()),
    bytes("").toBase64({ alphabet: "base64url" }),
    bytes("x").toBase64().replace(/.{76}/g, "$&\n"),
    encodeURIComponent(bytes("").toBase64()),
    bytes("").toHex().replace(/.{60}/g, "$&\n"),
    bytes("").toHex().toUpperCase(),
    encodeURIComponent(value),
    encodeURIComponent(value).replaceAll("%2F", "/"),
    new URLSearchParams({ value }).toString(),
    JSON.stringify(value),
    JSON.stringify(value).replace("/", "\\/").replace("é", "\\u00e9").replace("&", "\\u0026"),
  ];
  await using scene = sceneWith({ ROOT: doing(spellings.map((_, at) => bash(`cat ${at}.log`))) });
  for (const [at, text] of spellings.entries()) scene.write(`${at}.log`, text);
  await scene.spawn(["run", "ROOT"], { env: { API_TOKEN: value } }).done;
  expect(resultsOf(scene, "ROOT")).toEqual(
    spellings.map(() => expect.stringMatching(/^.{0,6}\[secret API_TOKEN\].{0,9}\n\[Each/)),
  );
});

test("diffs, requests and what hooks say hold no secret", async () => {
  const hook = (command) => [{ matcher: "Edit", hooks: [{ type: "command", command }] }];
  const context = `{"hookSpecificOutput": {"additionalContext": "key is %s"}}`;
  const edits = [
    call("edit", { path: "out.log", old: "before", new: "after" }),
    call("edit", { path: ".env", old: "3000", new: "4000" }),
  ];
  const byWord = {
    ROOT: [
      { calls: [call("agent", { task: "CHILD", name: "kid" })] },
      { text: "Waiting." },
      { calls: [call("agent_merge", { target: "kid", dryRun: true }), ...edits] },
      { text: "Done." },
    ],
    CHILD: doing(call("edit", { path: "out.log", old: "before", new: "child" })),
  };
  await using scene = sceneWith(byWord);
  scene.write("out.log", "live4f9a8b7c6d\nbefore\n");
  const hooks = {
    PreToolUse: hook(`printf '${context}' "$(head -1 out.log)"`),
    PostToolUse: hook("head -1 out.log >&2; exit 1"),
  };
  scene.write(`${scene.env.HOME}/.claude/settings.json`, JSON.stringify({ hooks }));

  const target = await scene.start("ROOT");
  const [request] = await waiting(scene);
  await scene.coppice("answer", request.id, "once");
  await scene.client.call("wait", { target });

  expect(request.ask.detail).toMatch(/\[secret STRIPE_KEY\].*\+PORT=4000/s);
  expect(resultsOf(scene, "ROOT")[1]).toContain(" [secret STRIPE_KEY]\n-before\n+child");
  expect(JSON.stringify(scene.requestsOf("ROOT"))).toContain("key is [secret STRIPE_KEY]");
  expect(leaked(scene, IN_FILES)).toEqual([]);
});

test("the user's own commands show a secret to the user alone", async () => {
  const env = { OPENAI_API_KEY: "provider5f6e7d8c" };
  await using scene = sceneWith(
    { ROOT: [{ text: "Seen." }, { text: "Seen." }] },
    { ".claude/commands/look.md": "ROOT !`cat out.log` @out.log" },
  );
  scene.write("out.log", "live4f9a8b7c6d provider5f6e7d8c");
  await scene.spawn(["run", "/look"], { env }).done;
  const [{ id: target }] = await scene.json("list");

  const events = await Array.fromAsync(scene.client.stream("runCommand", { target, command: "cat out.log .env" }));
  await scene.spawn(["run", "--continue", "Go on."], { env }).done;

  expect(events.at(-1).output).toContain("live4f9a8b7c6d");
  const sent = JSON.stringify(scene.requestsOf("ROOT").at(-1).body);
  expect(sent.match(/\[secret STRIPE_KEY\] \[secret OPENAI_API_KEY\]/g)).toHaveLength(3);
  expect(leaked(scene, [...IN_FILES, env.OPENAI_API_KEY])).toEqual([]);
});

test("while a .env file is too large to learn, no output is shown, and other large files do no harm", async () => {
  await using scene = sceneWith({ ROOT: doing(call("read", { path: "out.log" })) });
  scene.write("out.log", "big1a2b3c4d5e");
  scene.write("data.env.json", `[${"0,".repeat(9 << 20)}0]`);
  expect((await scene.coppice("run", "ROOT")).stdout).toContain("big1a2b3c4d5e");
  scene.write(".env.big", `BIG_KEY=big1a2b3c4d5e\n${"#".repeat(17 << 20)}`);
  expect((await scene.coppice("run", "ROOT")).stdout).toMatch(
    /^\[This is not shown: .*\.env\.big is larger than 16 MiB/,
  );
});

const COMMIT = "541b6f9aeada9fc30de9c5a7e086dbfc1c6fcdc7";

test.each([
  ["NEXTAUTH_URL", "http://localhost:3000", false],
  ["AUTH_CALLBACK_URL", "/api/auth/callback/github", false],
  ["OAUTH_TOKEN_URL", "https://login.example.com/oauth2/v2.0/token", false],
  ["TLS_KEY", "./certs/localhost-key.pem", false],
  ["JWT_ALGORITHM", "HS256", false],
  ["CACHE_KEY_PREFIX", "shop-v2", false],
  ["DATABASE_URL", "postgres://app:$DB_PASSWORD@localhost:5432/app", false],
  ["SENTRY_RELEASE", COMMIT, false],
  ["GITHUB_TOKEN", COMMIT, true],
  ["SLACK_WEBHOOK", "https://hooks.example.com/services/abc", true],
  ["AUTH_URL", "https://example.com/hook/9f8e7d6c5b4a", true],
  ["AUTH_HEADER", "Basic dXNlcjpwYXNz9", true],
  ["AWS_SECRET_ACCESS_KEY", "/JalrXUtnFEMI/K7MDENG/bPxRfiCY3kQ9zLm2Rt", true],
  ["DB_PASSWORD", "/open/sesame", true],
])("%s=%s is hidden: %p", (name, value, isHidden) => {
  expect(secretValuesOf({ [name]: value }).length > 0).toBe(isHidden);
});
