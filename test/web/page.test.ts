// What does not depend on the width of the screen.
import { expect } from "bun:test";
import { pathToFileURL } from "node:url";
import { seedStore } from "../../bench/seed.ts";
import { call, gate, isAlive, parts, Scene, until } from "../support/scene.ts";
import { openHub } from "./browser.ts";
import { serveOpenCode } from "./opencode.ts";
import { browserSuite, hello } from "./suite.ts";

const { browser, test, open } = await browserSuite();

test("what a model writes stays text", async () => {
  const tag = '<img src=x onerror="window.ran=1">';
  const text = [
    `<script>window.ran=1</script>\n\nInline ${tag} and \u001b[31mred\u202e &lt;b&gt; &amp; &#27; \`&amp;\``,
    "[a](javascript:window.ran=1) [b](JaVa&#x53;cript:1) [c](data:text/html,x) [d](/settings) [ok](https://example.test/?a&amp;b)",
    "![pixel](https://example.test/pixel.png)",
    `\`\`\`html\n${tag}\n\`\`\`\n\n\`\`\`constructor\n${tag}\n\`\`\``,
  ].join("\n\n");
  const tangles = [
    `${"> ".repeat(5000)}deep`,
    "*a ".repeat(20_000),
    "[".repeat(50_000),
    `${"1. ".repeat(5000)}x`,
    `${"|a".repeat(2000)}\n${"|-".repeat(2000)}${"\nx".repeat(20_000)}`,
  ];
  const calls = [
    call("agent", { task: "CHILD", title: tag, type: "explore" }),
    call("bash", { command: `echo '${tag}'` }),
  ];
  const reads = tangles.map((tangle, n) => ({ text: tangle, calls: [call("glob", { pattern: `*${n}` })] }));
  await using scene = new Scene(
    parts({ ROOT: [{ text, calls }, ...reads, { text: "The end." }], CHILD: [{ text: tag }] }),
  );
  const { agent } = await scene.run(`ROOT ${tag}`, { auto: true });
  await using hub = await open(scene, agent.id);
  const { page, transcript } = hub;

  await transcript.getByText("The end.").first().waitFor();
  await transcript.locator("summary", { hasText: "bash" }).click();
  await transcript.locator(".hljs-tag").waitFor();

  const shown = await transcript.locator(".markdown").first().textContent();
  expect(shown).toContain("<script>window.ran=1</script>");
  expect(shown).toContain(`Inline ${tag} and ␛[31mred\ufffd <b> & ␛ &amp;`);
  expect(await page.locator("main :is(img, script, b)").count()).toBe(0);
  const links = await transcript.locator(".markdown a").evaluateAll((all) => all.map((each) => each.href));
  expect(links).toEqual(["https://example.test/?a&b", "https://example.test/pixel.png"]);
  expect(await page.evaluate(() => window.ran)).toBeUndefined();
});

test("the keyboard alone reaches an agent, answers it and writes to it", async () => {
  const ask = { calls: [call("question", { question: "Which?", options: ["Left", "Right"] })] };
  const spawn = { calls: [call("agent", { task: "CHILD", name: "kid", title: "kid", type: "explore" })] };
  await using scene = new Scene(parts({ ROOT: [spawn, ask, hello], CHILD: [hello] }));
  await scene.start("ROOT");
  await scene.agent("kid", ({ status }) => status);
  await using hub = await open(scene);
  const { page } = hub;
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };

  await page.getByText("1 sub-agent").waitFor();
  await press("j", "Enter");
  await hub.stands("needs input");
  await press("a", "Tab", "Tab", "Tab", "Enter");
  await hub.stands("done");
  expect(scene.requestsOf("ROOT").at(-1).results.at(-1)).toContain("Right");

  await press("/", "k", "i", "d", "Escape");
  await page.getByRole("region", { name: "Main" }).waitFor({ state: "detached" });
  await press("j", "Enter");
  await page.getByRole("heading", { name: "kid" }).waitFor();
  await press("i", "a", "Shift+Enter", "b", "Enter");
  await until(() => scene.requestsOf("CHILD").at(-1).prompts.at(-1).includes("a\nb"));
  await press("Escape", "t");
  await page.getByRole("img", { name: "Who ran when" }).waitFor();
  await press("u");
  await page.getByRole("heading", { name: "ROOT" }).waitFor();
  await press("?");
  expect(await page.getByRole("dialog").isVisible()).toBe(true);
});

test("the second half of a double click does not answer the next request", async () => {
  await using scene = new Scene(parts({ ROOT: [{ calls: [call("bash", { command: "echo 1" })] }, hello] }), {
    settings: { permission: { bash: "ask" } },
  });
  for (const _ of [1, 2]) await scene.start("ROOT");
  await using hub = await open(scene);
  const buttons = hub.page.getByRole("button", { name: "Allow once" });
  await buttons.nth(1).waitFor();

  await buttons.first().click();
  await buttons.nth(1).waitFor({ state: "detached" });
  await hub.page.mouse.down({ clickCount: 2 });
  await hub.page.mouse.up({ clickCount: 2 });
  await hub.page.getByRole("textbox", { name: "Why not" }).fill("Not that one");
  await hub.press("Deny");

  await until(() => scene.model.requests.some(({ results }) => results[0]?.includes("The user said: Not that one")));
  expect(scene.model.requests.filter(({ results }) => results[0]?.trim() === "1")).toHaveLength(1);
});

test("a long transcript opens at its end, or at the entry that a link names", async () => {
  await using scene = new Scene(hello);
  const [root] = await seedStore(scene, { rootEntries: 1000 });
  await using hub = await open(scene, root);
  const step = (n) => hub.transcript.getByText(`Step ${n}:`);
  const isInView = (locator) =>
    locator.evaluate(
      (each) => each.getBoundingClientRect().top > 0 && each.getBoundingClientRect().bottom < innerHeight,
    );

  await until(() => isInView(step(499)));
  expect(await step(400).count()).toBe(0);
  await hub.press("Show earlier");
  await step(400).waitFor();

  await hub.page.goto(`${hub.origin}/agents/${root}?at=102`);
  await until(() => isInView(step(50)));
  await hub.press("Show later");
  await step(200).waitFor();
  await hub.press("Jump to latest");
  await until(() => isInView(step(499)));
});

test("eight tabs stay live together, and do not hold up a daemon that is told to leave", async () => {
  await using scene = new Scene(({ replies }) => ({ text: `Reply ${replies}.` }));
  const { agent } = await scene.run("Greet.");
  await using hub = await open(scene, agent.id);
  await hub.transcript.getByText("Reply 0.").waitFor();
  while (hub.context.pages().length < 8) await (await hub.context.newPage()).goto(hub.page.url());

  await hub.page.getByRole("textbox", { name: "Message" }).fill("Again.");
  await hub.press("Send");

  for (const page of hub.context.pages()) await page.getByText("Reply 1.").waitFor();
  expect(scene.model.requests).toHaveLength(2);
  expect(await scene.json("daemon", "stop")).toEqual({ running: false });
  await hub.page.getByText("Lost the daemon").waitFor();
});

test("a browser needs the link once, and a bad link does not sign it out", async () => {
  await using scene = new Scene(hello);
  await scene.spawn(["web"], { env: { BROWSER: "true" } }).done;
  const { origin } = new URL((await scene.json("web")).url);
  await using hub = await openHub(browser, origin);
  const { page } = hub;
  await page.getByText("not signed in").waitFor();

  await page.goto(pathToFileURL(`${scene.home}/open-hub.html`).href, { waitUntil: "commit" });
  await page.waitForURL(`${origin}/`);
  await page.goto(`${origin}/search#token=wrong`);
  await page.getByText("not signed in").waitFor();
  await page.goto(origin);

  await page.getByText("Nothing has run yet").waitFor();
  expect(await hub.context.cookies()).toEqual([]);
});

test("a page does not give its token to another program that takes the port", async () => {
  await using scene = new Scene(hello);
  await using hub = await open(scene);
  const loaded = () => performance.getEntriesByType("resource").some(({ name }) => name.includes("highlighter"));
  await until(() => hub.page.evaluate(loaded));
  await scene.killDaemon();
  await hub.page.getByRole("alert").waitFor();
  const seen = [];
  const fetch = (request) => {
    seen.push(new URL(request.url).pathname);
    return Response.json("a guess");
  };
  await using _other = Bun.serve({ hostname: "127.0.0.1", port: Number(new URL(hub.origin).port), fetch });

  await hub.page.getByRole("link", { name: "Settings" }).click();
  await until(() => seen.length > 5);

  expect(seen.filter((path) => !/^\/(proof\/|assets\/icon)/.test(path))).toEqual([]);
});

test("a page that another program serves at the hub's address finds no token", async () => {
  await using scene = new Scene(hello);
  await using hub = await open(scene);
  const stored = () => hub.page.evaluate(() => localStorage.getItem("token"));
  await until(stored);

  await scene.killDaemon();
  await until(async () => (await stored()) === null);
  await scene.coppice("daemon", "start");

  expect((await scene.json("web")).url).toEndWith(await until(stored));
});

test("a fresh link keeps the daemon, and so does an open page until it is closed", async () => {
  await using scene = new Scene(hello);
  scene.env.COPPICE_IDLE_MS = "1500";
  const outlivesIdleness = async () => {
    const { pid } = await scene.json("daemon");
    await Bun.sleep(2000);
    return isAlive(pid) && pid;
  };
  const { url } = await scene.json("web");
  expect(await outlivesIdleness()).toBeNumber();
  await using hub = await openHub(browser, url);
  await hub.page.getByText("Nothing has run yet").waitFor();
  await scene.killDaemon();
  await hub.page.getByRole("alert").waitFor();
  await scene.client.call("status", {});
  await hub.page.getByRole("alert").waitFor({ state: "detached" });
  scene.client.close();

  const pid = await outlivesIdleness();
  expect(pid).toBeNumber();
  await hub.page.close();
  await until(() => !isAlive(pid));
});

test("a conflict changes nothing, and can be handed back", async () => {
  const edit = { calls: [call("write", { path: "new.txt", content: "theirs\n" })] };
  await using scene = new Scene(
    parts({ ROOT: [{ calls: [call("agent", { task: "CHILD", name: "kid" })] }, hello], CHILD: [edit, hello] }),
  );
  await scene.run("ROOT");
  scene.write("new.txt", "ours\n");
  await using hub = await open(scene, "kid");

  await hub.press("Merge");
  await hub.press("Hand it back");

  await hub.page.getByText("is resolving conflicts in 1 file").waitFor();
  expect(scene.read("new.txt")).toBe("ours\n");
});

test("a workflow shows its phases and steps, and pauses and goes on", async () => {
  const first = gate();
  await using scene = new Scene(parts({ FIRST: () => first.pass().then(hello), SECOND: hello }));
  const script = `export const meta = { name: "two", description: "Two steps" };
    phase("Find"); await agent("FIRST", { label: "look" }); phase("Check"); return agent("SECOND");`;
  await scene.client.call("startWorkflow", { script });
  await first.reached;
  await using hub = await open(scene);
  const { page } = hub;

  await page.getByRole("link", { name: "1 workflow" }).click();
  await page
    .locator(".phase", { hasText: "Find" })
    .getByRole("link", { name: /look.*running/ })
    .waitFor();
  await hub.press("Pause");
  await page.getByText("pausing").waitFor();
  first.open();
  await page.getByRole("region", { name: "Progress" }).getByText("paused").waitFor();
  expect(scene.requestsOf("SECOND")).toEqual([]);
  await hub.press("Resume");

  await page.getByRole("progressbar", { name: "2/2 done" }).waitFor();
  await page.locator("pre", { hasText: "Hello." }).waitFor();
});

test("OpenCode's conversations show their evidence, and only a busy child can be stopped", async () => {
  using server = serveOpenCode();
  await using scene = new Scene(hello);
  scene.env.OPENCODE_SERVER_PASSWORD = "secret";
  await using hub = await openHub(browser, (await scene.json("web", "--opencode", server.url)).url);
  const row = (name) => hub.page.getByRole("article", { name });

  await row("List the slow routes").getByText("completed", { exact: false }).first().waitFor();
  expect(await row("Try a cache").textContent()).toMatch(/It is not busy; its transcript shows no turn.*unknown/);
  expect(await hub.page.getByRole("button", { name: "Stop", exact: true }).count()).toBe(1);
  await hub.press("Stop");

  await row("Profile the cart query").getByText("unknown").waitFor();
  expect(server.aborted).toEqual(["busy"]);
});
