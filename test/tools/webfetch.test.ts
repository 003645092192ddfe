import { expect, test } from "bun:test";
import { webfetch } from "../../src/tools/webfetch.ts";
import { PNG, refusal } from "./workbench.ts";

const serve = (fetch) => Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
const get = (url, signal = new AbortController().signal) => webfetch.run({ url: String(url) }, { env: {}, signal });
const typed = (body, type, status = 200) => new Response(body, { status, headers: { "content-type": type } });

test("HTML becomes Markdown, with whole links and no scripts", async () => {
  const html = `<script>no()</script><h1>Caf\xe9 a_b</h1><a href="/x?a=1&amp;b=2">link</a><pre>a\n  b</pre>
    <table><tr><th>k</th><th>v</th></tr><tr><td>1</td><td>2</td></tr></table>`;
  using site = serve(() => typed(Buffer.from(html, "latin1"), "text/html; charset=ISO-8859-1"));
  const blocks = ["# Café a_b", `[link](${site.url}x?a=1&b=2)`, "```\na\n  b\n```", "| k | v |\n| 1 | 2 |"];
  expect(await get(site.url)).toEqual({ text: blocks.join("\n\n") });
});

test.each([
  ["text/html", '<meta charset="windows-1252">', "latin1"],
  ["text/html", '<meta http-equiv="Content-Type" content="text/html; charset=iso-8859-1">', "latin1"],
  ["text/html", "<meta charset=utf-16>", "utf8"],
  ["text/html; charset=utf-8", "<meta charset=latin1>", "utf8"],
  ["text/html; charset=utf8mb4", "", "utf8"],
])("a page of type %s that begins with '%s' is decoded as a browser would", async (type, meta, encoding) => {
  using site = serve(() => typed(Buffer.from(`${meta}<p>Café</p>`, encoding), type));
  expect(await get(site.url)).toEqual({ text: "Café" });
});

test("a long page loses nothing between its slices", async () => {
  const paragraphs = Array.from({ length: 4000 }, (_, n) => `paragraph ${n}`);
  using site = serve(() => typed(paragraphs.map((text) => `<p>${text}</p>`).join(""), "text/html"));
  expect((await get(site.url)).text).toBe(paragraphs.join("\n\n"));
});

test("long code keeps its lines", async () => {
  const lines = Array.from({ length: 9000 }, (_, n) => `  line ${n}`);
  using site = serve(() => typed(`<pre>${lines.join("\n")}</pre>`, "text/html"));
  expect((await get(site.url)).text.match(/^ .*/gm)).toEqual(lines);
});

test("nesting past the limit is flattened, and what follows it is not", async () => {
  const html = `${"<blockquote>".repeat(500)}deep${"</blockquote>".repeat(500)}<h1>After</h1>`;
  using site = serve(() => typed(html, "text/html"));
  expect((await get(site.url)).text).toBe(`${"> ".repeat(100)}deep\n\n# After`);
});

test("a redirect is followed only within the origin that was judged", async () => {
  let visits = 0;
  using other = serve(() => new Response(String(++visits)));
  using site = serve(({ url }) => {
    const to = { "/in": "/end", "/out": other.url.href, "/loop": "/loop" }[new URL(url).pathname];
    return to ? new Response(null, { status: 302, headers: { location: to } }) : new Response("end");
  });
  expect((await get(`${site.url}in`)).text).toBe("end");
  expect((await get(`${site.url}out`)).text).toContain(`another origin: ${other.url}`);
  expect((await refusal(get(`${site.url}loop`))).code).toBe("redirect_loop");
  expect(visits).toBe(0);
});

test("large bodies are cut, images shown, binaries refused and errors marked", async () => {
  const answers = [
    typed("x".repeat(6e6), "text/plain"),
    typed(PNG, "image/png"),
    typed("a\0", "application/zip"),
    typed("gone", "text/plain", 404),
  ];
  using site = serve(() => answers.shift());
  expect((await get(site.url)).text.slice(5e6)).toBe("\n[Only the first 5 MB were fetched.]");
  expect((await get(site.url)).images).toHaveLength(1);
  expect((await refusal(get(site.url))).code).toBe("not_text");
  expect(await get(site.url)).toEqual({ text: `HTTP 404 from ${site.url}\n\ngone`, isError: true });
});

test("a stop ends a fetch that hangs", async () => {
  const stop = new AbortController();
  using site = serve(() => new Promise(() => stop.abort(new Error("stopped"))));
  expect((await refusal(get(site.url, stop.signal))).message).toBe("stopped");
});

test("only plain http(s) URLs are taken, and rules see them normalised", () => {
  for (const url of ["file:///a", "data:,a", "a.test", "https://a.test@b.test/"]) {
    expect(webfetch.input.safeParse({ url }).success).toBe(false);
  }
  const subject = "https://a.test/b";
  expect(webfetch.access({ url: "HTTPS://A.test:443/x/../b" })).toEqual([{ kind: "use", tool: "webfetch", subject }]);
});

test("a failure at localhost says how to reach a server in the sandbox", async () => {
  using site = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data: (socket) => void socket.end() } });
  const { message } = await refusal(get(`http://127.0.0.1:${site.port}`));
  expect(message).toContain("curl in bash");
  expect(message).not.toContain("verbose");
});
