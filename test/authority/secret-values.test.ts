import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { secretValuesOf } from "../../src/config/secret-values.ts";
import { has } from "../support/needs.ts";
import { call, parts, Scene } from "../support/scene.ts";
import { bash, doing, resultsOf } from "./support.ts";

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
