// Real servers in real sandboxes, through the bash tool.

import { afterAll, describe, expect, mock, test } from "bun:test";
import { existsSync, renameSync, writeFileSync } from "node:fs";
import { bash } from "../../src/tools/bash.ts";
import { runCheck } from "../../src/workspaces/commands.ts";
import { site } from "../permissions/site.ts";
import { has, PYTHON } from "../support/needs.ts";
import { until } from "../support/scene.ts";

const { agent, checkout, write, remove } = site();
afterAll(remove);

const get = (url) =>
  `${PYTHON} -c 'import sys,urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())' ${url}`;
const page = async (url) => (await fetch(url)).text();

function freePort() {
  using listener = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data: () => undefined } });
  return listener.port;
}

/** A service that answers with `text`, once its port has been found. */
async function serve(context, text, port, more = {}) {
  const stop = new AbortController();
  const found = Promise.withResolvers();
  const onVisit = mock();
  let ended = Promise.resolve({ text: "" });
  const background = async ({ run }) => {
    ended = run(stop.signal, { onPorts: found.resolve, onError: found.reject, onOutput: mock(), onVisit });
    ended.then(({ text }) => found.reject(new Error(text)), found.reject);
    return "s1";
  };
  const folder = `$TMPDIR/${text}`;
  const command = `mkdir -p ${folder}; printf ${text} > ${folder}/index.html; ${PYTHON} -m http.server -b 127.0.0.1 -d ${folder} ${port}`;
  await bash.run({ command, background: "service", ...more }, { ...context, background });
  const [first] = await found.promise;
  return {
    ...first,
    onVisit,
    async [Symbol.asyncDispose]() {
      stop.abort();
      await ended;
    },
  };
}

describe.if(has("bubblewrap") && has("python"))("an agent's loopback", () => {
  const [child, sibling, root] = ["child", "sibling", "root"].map((name) => agent(name));
  const answer = async (context, url, options?) => (await context.run(get(url), options)).output.trim();

  test("two agents serve on one port, and each one's commands reach its own, with or without `network`", async () => {
    const port = freePort();
    await using one = await serve(child, "one", port);
    await using two = await serve(sibling, "two", port);
    const url = `http://localhost:${port}`;
    for (const network of [false, true]) {
      expect([await answer(child, url, { network }), await answer(sibling, url, { network })]).toEqual(["one", "two"]);
    }
    expect([await page(one.url), await page(two.url)]).toEqual(["one", "two"]);
    for (const each of [url, one.url])
      expect(await answer(root, each)).toContain("Nothing answered on your own localhost");
  });

  test.if(process.getuid() === 0)("another user of the machine cannot open a service's link", async () => {
    const port = freePort();
    await using one = await serve(child, "one", port);
    await using two = await serve(sibling, "two", port);
    const visit = (uid, { url }) => {
      const script = `import encodings.idna,os,urllib.request as r; os.setuid(${uid}); print(r.urlopen("${url}").read().decode(), end="")`;
      return Bun.spawn([PYTHON, "-c", script], { env: { PATH: process.env.PATH }, stderr: "ignore" }).stdout.text();
    };
    const seen = await Promise.all([0, 65534].flatMap((uid) => [one, two].map((each) => visit(uid, each))));
    expect(seen).toEqual(["one", "two", "", ""]);
  });

  test("a visit to a service on the machine's own loopback counts as use", async () => {
    await using one = await serve(child, "one", "$PORT", { network: true });
    await page(one.url);
    expect(await until(() => one.onVisit.mock.calls.length)).toBe(1);
  });

  test("a service with `network` gets a free PORT, and only that is let into the offline commands", async () => {
    using users = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("the user's") });
    await using one = await serve(child, "one", "$PORT", { network: true });
    await using two = await serve(sibling, "two", "$PORT", { network: true });
    expect([await page(one.url), await page(two.url)]).toEqual(["one", "two"]);
    expect(await answer(child, `http://localhost:${one.port}`)).toBe("one");
    for (const url of [two.url, users.url.href]) expect(await answer(child, url)).toContain("refused");
  });

  test("a check can listen on the port of its agent's service", async () => {
    await using service = await serve(child, "one", freePort());
    const listen = `${PYTHON} -c 'import socket; socket.create_server(("127.0.0.1", ${service.port}))'`;
    expect((await child.run(listen)).output).toContain("already in use");
    expect(await runCheck(listen, child)).toMatchObject({ passed: true });
  });

  test("a port that the user has stays theirs, and the link closes with its service", async () => {
    using users = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("the user's") });
    let link = "";
    {
      await using service = await serve(child, "mine", users.port);
      link = service.url;
      expect(service.isShadowed).toBe(true);
      expect([await page(link), await page(users.url)]).toEqual(["mine", "the user's"]);
    }
    await expect(page(link)).rejects.toThrow();
  });
});

test.if(has("linux") && has("python"))("without a sandbox each agent has its own PORT", async () => {
  const [child, sibling] = ["child", "sibling"].map((name) => agent(name, { sandbox: false, isMounted: false }));
  await using one = await serve(child, "one", "$PORT");
  await using two = await serve(sibling, "two", "$PORT");
  expect([await page(one.url), await page(two.url)]).toEqual(["one", "two"]);
  expect((await sibling.run(get("http://localhost:$PORT"))).output).toBe("two\n");
});

test.each([false, true])("a result says that what `&` left was ended (sandbox: %p)", async (sandbox) => {
  const child = agent("child", { sandbox, isMounted: false });
  expect((await bash.run({ command: "sleep 100 &" }, child)).text).toContain("left processes running");
  expect((await bash.run({ command: "true & wait" }, child)).text).toBe("(no output)");
  await child.host.release(child.scope.temp);
});

describe.if(has("bubblewrap"))("a kept sandbox", () => {
  const root = agent("root");
  const run = async (command, more = {}) => (await bash.run({ command, ...more }, root)).text;
  afterAll(() => root.host.release(root.scope.temp));

  test("serves the next command with a fresh shell, until it is released", async () => {
    await run("touch /dev/shm/kept; export A=1; cd /; sleep 100 &");
    expect(await run("ls /dev/shm; echo A=$A $PWD; cat /proc/[0-9]*/comm | grep -c sleep; true")).toBe(
      `kept\nA= ${checkout}\n0`,
    );
    await root.host.release(root.scope.temp);
    expect(await run("ls /dev/shm")).toBe("(no output)");
  });

  test("hides a login that was made or replaced since its last command", async () => {
    await run("true");
    write("user/.pgpass", "first-secret");
    expect(await run("cat ~/.pgpass")).not.toContain("secret");
    writeFileSync(`${root.env.HOME}/draft`, "second-secret");
    renameSync(`${root.env.HOME}/draft`, `${root.env.HOME}/.pgpass`);
    expect(await run("cat ~/.pgpass")).not.toContain("secret");
  });

  test("holds each command to the `paths` of that moment", async () => {
    const attempt = async (context) => (await bash.run({ command: "touch probe && rm probe" }, context)).text;
    const reader = { ...root, scope: { ...root.scope, paths: [] } };
    expect(await attempt(root)).toBe("(no output)");
    expect(await attempt(reader)).toContain("Read-only");
    expect(await attempt(root)).toBe("(no output)");
  });

  test("is the first to go when memory runs out, from its first command", async () => {
    await root.host.release(root.scope.temp);
    expect(await run("cat /proc/self/oom_score_adj")).toBe("1000");
  });

  test("does not keep the user's .git open", async () => {
    expect(await run("git branch kept && echo made")).toBe("made");
    await until(() => !existsSync(`${checkout}/.git/commondir`));
    expect(await run("touch .git/x")).toContain("Read-only");
  });

  test.each([
    "nothing-of-this-name",
    "set -e; false; echo went on",
    'echo $0 $# $1 é | tr é e; exec echo "it\'s"',
    "set | grep -c ^coppice_; env | grep -c ^coppice_",
    "break; echo went on",
    "sh -c 'kill -SEGV $$'; echo $?",
    "trap 'echo heard' USR1; kill -USR1 $$; echo 'done'",
    "echo $((1/0))\necho 'went on'",
  ])("runs %p as a new bash does", async (command) => {
    const plain = await root.run(command, { unsandboxed: true });
    const kept = await root.run(command, { expectsMore: true });
    const shown = ({ output, exitCode }) => [output.replace(/\d+ Segm/, "").replace(/ +/g, " "), exitCode];
    expect(shown(kept)).toEqual(shown(plain));
  });

  test("gives each command the user's BASH_ENV", async () => {
    write("user/startup.sh", "greet() { echo hello; }");
    const env = { ...root.env, BASH_ENV: `${root.env.HOME}/startup.sh` };
    expect((await bash.run({ command: "greet" }, { ...root, env })).text).toBe("hello");
  });

  test("passes any bytes on, and recovers from a timeout", async () => {
    expect(await run("printf 'a\\0b\\0'; printf 'é\\0'")).toBe("a\0b\0é\0");
    expect(await run("sleep 100", { timeout: 0.2 })).toContain("timed out");
    expect(await run("exit 255")).toContain("code 255");
  });

  test.each([
    ["curl() { return 6; }; curl -s https://example.invalid", {}, "has no network"],
    ["curl() { return 7; }; curl -s localhost:3000", {}, 'background: "service"'],
    ["echo 'Error: ENOTFOUND'; exit 1", {}, "has no network"],
    ["echo 'no daemon at /var/run/docker.sock'; exit 1", {}, "hides credentials and sockets"],
    ["npm() { sleep 100; }; npm install", { timeout: 0.2 }, "has no network"],
  ])("hints at the way out of %p", async (command, more, hint) => {
    expect(await run(command, more)).toContain(hint);
  });

  test.each(["ModuleNotFoundError", "numberOfSteps", "revokeAccess", "filePermissions", "self.sock = None"])(
    "does not blame the sandbox for a failure that prints %p",
    async (text) => {
      expect(await run(`echo '${text}'; exit 1`)).toBe(`${text}\n[The command exited with code 1.]`);
    },
  );
});
