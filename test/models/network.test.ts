import { expect, test } from "bun:test";
import { join } from "node:path";
import { proxyFor } from "../../src/config/network.ts";
import { has } from "../support/needs.ts";
import { call, Scene } from "../support/scene.ts";
import { chunk, connect, manualClock, streamOf } from "./support.ts";

const saying = (content) => () => streamOf(chunk({ content }, "stop"));

test.each([
  [{}, undefined],
  [{ HTTPS_PROXY: "http://p:1", HTTP_PROXY: "http://q:1" }, "http://p:1"],
  [{ https_proxy: "p:1", HTTPS_PROXY: "http://q:1" }, "http://p:1"],
  [{ ALL_PROXY: "http://p:1" }, "http://p:1"],
  [{ ALL_PROXY: "socks5://p:1", HTTPS_PROXY: "q:1" }, "http://q:1"],
  ...["*", "a, Example.com", ".example.com", "*.example.com", "api.example.com:443"].map((list) => [
    { ALL_PROXY: "p:1", NO_PROXY: list },
    undefined,
  ]),
  ...["ample.com", "example.com:80", ",", "10.0.0.0/8"].map((list) => [
    { ALL_PROXY: "p:1", no_proxy: list },
    "http://p:1",
  ]),
])("the proxy under %j", (env, proxy) => expect(proxyFor(new URL("https://api.example.com/v1"), env)).toBe(proxy));

test("a request does not go around a SOCKS proxy, unless it stays on this machine", async () => {
  const env = { ALL_PROXY: "socks5://127.0.0.1:1" };
  await using scene = new Scene(() => ({ text: "direct" }));
  expect((await scene.spawn(["run", "Hi"], { env }).done).stdout).toBe("direct\n");

  const fake = {
    ...scene.settings.providers.fake,
    baseUrl: `http://model.localhost:${new URL(scene.model.url).port}/v1`,
  };
  scene.configure({ providers: { fake } });
  const { code, stderr } = await scene.spawn(["run", "Hi"], { env }).done;

  expect([code, scene.model.requests.length]).toEqual([1, 1]);
  expect(stderr).toContain("cannot use a SOCKS proxy");
  expect(stderr).not.toMatch(/retry/i);
});

test("beside a SOCKS proxy, this machine is reached by any of its names, and a refusal names the variable to set", () => {
  const env = { ALL_PROXY: "socks5://p:1", HTTPS_PROXY: "http://q:1" };
  for (const host of ["localhost", "127.0.0.1", "[::1]", "0.0.0.0"])
    expect(proxyFor(new URL(`http://${host}:11434`), env)).toBeUndefined();
  expect(() => proxyFor(new URL("http://models.example.com"), env)).toThrow("Set http_proxy to");
});

test("no_proxy takes addresses and ranges", () => {
  const env = { http_proxy: "p:1", no_proxy: "10.0.0.0/9,::1,fd00::/8,1.2.3.4/99,a/b" };
  const isDirect = (host) => proxyFor(new URL(`http://${host}`), env) === undefined;
  const direct = ["10.127.0.1", "[::1]:8080", "[fd12::1]"];
  expect([...direct, "10.128.0.1", "[fe12::1]", "1.2.3.4", "example.test"].filter(isDirect)).toEqual(direct);
});

test("each tree uses its own client's proxy, whichever started the daemon", async () => {
  using one = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: saying("one") });
  using two = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: saying("two") });
  await using scene = new Scene(() => ({ text: "direct" }));
  const answers = [];
  for (const env of [
    { HTTP_PROXY: one.url.href, NO_PROXY: "127.0.0.1" },
    { HTTP_PROXY: one.url.href },
    { http_proxy: two.url.href },
    {},
  ]) {
    answers.push((await scene.spawn(["run", "Hi"], { env }).done).stdout.trim());
  }
  expect(answers).toEqual(["direct", "one", "two", "direct"]);
});

test("webfetch and a remote MCP server follow the tree's proxy too", async () => {
  const paths = [];
  const noting = ({ url }) => new Response("Page", { status: paths.push(new URL(url).pathname) && 404 });
  using proxy = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: noting });
  using site = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(null, { status: 404 }) });
  const fetching = { calls: [call("webfetch", { url: `${site.url}page` })] };
  const settings = { mcpServers: { remote: { url: `${site.url}mcp` } } };
  await using scene = new Scene(({ replies }) => (replies ? { text: "Done." } : fetching), { settings });
  await scene.coppice("list");
  const env = { HTTP_PROXY: proxy.url.href, NO_PROXY: new URL(scene.model.url).host };
  await scene.spawn(["run", "--auto", "Hi"], { env }).done;
  expect(paths).toEqual(expect.arrayContaining(["/mcp", "/page"]));
});

test.if(has("openssl"))("a certificate is trusted by the tree that names it, and by no other", async () => {
  await using scene = new Scene(() => ({}), { git: false });
  const [key, cert] = ["key", "cert.pem"].map((name) => join(scene.top, name));
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split(" ");
  Bun.spawnSync(["openssl", ...request, "-keyout", key, "-out", cert], { env: scene.env });
  const tls = { key: Bun.file(key), cert: Bun.file(cert) };
  using server = Bun.serve({ hostname: "127.0.0.1", port: 0, tls, fetch: saying("Hi") });
  using p = connect("openai-chat", () => ({}));
  p.source.providers.p.baseUrl = server.url.href;
  for (const env of [{ NODE_EXTRA_CA_CERTS: cert }, { SSL_CERT_FILE: cert }, { SSL_CERT_DIR: scene.top }]) {
    p.source.env = env;
    expect((await p.ask()).kind).toBe("reply");
  }
  p.source.env = {};
  expect((await p.ask()).error).toMatch(/certificate/);
});

test("silenceSeconds sets how long a stream may be silent", async () => {
  const clock = manualClock();
  using p = connect("openai-chat", () => ({ text: "abcdef", chunks: 6, stall: true }), { clock });
  p.source.providers.p.silenceSeconds = 30;
  const abort = new AbortController();
  const causes = [];
  await p.ask(undefined, {
    signal: abort.signal,
    onDelta: () => setImmediate(() => clock.advance(30_000)),
    onStatus: ({ cause }) => cause && causes.push(cause) && abort.abort(),
  });
  expect(causes).toEqual([expect.stringContaining("30 seconds, the provider's silenceSeconds")]);
});
