// What is in the record can be found, linked to and read.
import { expect } from "bun:test";
import { seedStore } from "../../bench/seed.ts";
import { call, gate, parts, Scene, until } from "../support/scene.ts";
import { SCREENS } from "./browser.ts";
import { bash, browserSuite, child, doing, hello, isInView } from "./suite.ts";

const { test, open } = await browserSuite();

test("search finds any script and the parts of a name, once each, and looks again when asked again", async () => {
  const text = `${"Filler words. ".repeat(60)}我们修改了配置文件。設定ファイルを読む。 parseUserConfig is in the Café. ${"More. ".repeat(99)}zebra`;
  await using scene = new Scene(
    parts({ ROOT: [doing(child("kid", { type: "explore" })), hello], KID: [{ text }], LATER: [{ text: "zebra" }] }),
  );
  const { agent } = await scene.run("ROOT");
  const found = async (query) =>
    (await scene.client.call("search", { query })).map(({ excerpt, matches }) =>
      matches.filter((match) => excerpt.includes(match)),
    );
  const samples = {
    配置: "配置",
    ファイル: "ファイル",
    読: "読",
    user: "User",
    userconf: "UserConf",
    PARSEUSERCONFIG: "parseUserConfig",
    cafe: "Café",
  };
  for (const [query, match] of Object.entries(samples)) expect([query, await found(query)]).toEqual([query, [[match]]]);
  expect(await found("zebra filler")).toEqual([["Filler", "zebra"]]);
  const [{ body }] = (await scene.client.call("transcript", { target: agent.id })).filter(
    ({ body }) => body.mail?.introduction,
  );
  for (const query of ["置配", '"*', "coppice:brief", body.mail.text.slice(0, 60)])
    expect([query, await found(query)]).toEqual([query, []]);

  await using hub = await open(scene);
  await hub.page.getByRole("link", { name: "Search" }).click();
  await hub.page.getByRole("searchbox").fill("zebra");
  await hub.press("Search");
  await hub.page.locator("mark").waitFor();
  await scene.run("LATER");
  await hub.press("Search");
  await hub.page.locator("mark").nth(1).waitFor();
  expect(await hub.page.title()).toBe("Search: zebra · Coppice");
});

test("a link to a result opens its call, and an entry has a link of its own", async () => {
  const reads = Array.from({ length: 40 }, (_, n) => call("glob", { pattern: `none${n}` }));
  reads[30] = call("read", { path: "README.md" });
  await using scene = new Scene(parts({ ROOT: [doing(...reads), { text: "Line.\n\n".repeat(60) }] }), {
    files: { "README.md": "zebra\n" },
  });
  const { agent } = await scene.run("ROOT");
  await using hub = await open(scene);
  const marked = hub.transcript.locator(".marked");
  await hub.page.getByText("No sub-agents").waitFor();

  await hub.go("/search?q=zebra");
  await hub.page.locator("mark").click();
  await until(() => isInView(marked.locator("pre", { hasText: "zebra" })));
  expect(hub.page.url()).toEndWith(await marked.getByRole("link").getAttribute("href"));

  await hub.go(`/agents/${agent.id}?at=9999`);
  await hub.page.getByText("There is no entry 9999").waitFor();
  await until(() => isInView(hub.transcript.getByText("Line.").last()));
  await hub.transcript.locator(".is-text").getByRole("link").click();
  await marked.getByText("Line.").first().waitFor();
});

test("keys go where the user is: into a folder's box, down a page, and on to the next request", async () => {
  await using scene = new Scene(parts({ ROOT: [bash("touch a"), hello] }), {
    settings: { permission: { bash: "ask" } },
  });
  scene.write("nest/.keep", "");
  for (const _ of [1, 2]) await scene.start("ROOT");
  await using hub = await open(scene, undefined, { viewport: { width: 1280, height: 520 } });
  const { page } = hub;
  const focused = () => page.evaluate(() => document.activeElement.className);

  await hub.button("Allow once").nth(1).waitFor();
  await hub.button("Allow once").first().press("Enter");
  await hub.button("Allow once").nth(1).waitFor({ state: "detached" });
  expect(await focused()).toBe("request");

  await page.getByRole("link", { name: "Settings" }).first().click();
  await page.getByText("limits.depth").waitFor();
  await page.keyboard.press("PageDown");
  await until(() => page.locator("main").evaluate(({ scrollTop }) => scrollTop > 0));
  await page.getByLabel("Folder").fill(`${scene.project}/n`);
  await page.getByText("is not a folder").waitFor();
  await page.keyboard.type("est");
  await page.getByText("limits.depth").waitFor();
  expect(new URL(page.url()).searchParams.get("folder")).toBe(`${scene.project}/nest`);
});

test("Back returns to the same place in a list and in a conversation, with the same filter", async () => {
  await using scene = new Scene(hello);
  const [root] = await seedStore(scene, { rootEntries: 600 });
  await Promise.all(Array.from({ length: 25 }, (_, n) => scene.run(`Chore ${n}`)));
  await using hub = await open(scene);
  const { page } = hub;
  const isAt = (locator, top) => until(async () => Math.abs((await locator.boundingBox()).y - top) < 2);
  const leaveAndReturn = async (locator) => {
    await locator.evaluate(
      (element) =>
        new Promise((resolve) => {
          addEventListener("scroll", () => requestAnimationFrame(resolve), true);
          element.scrollIntoView({ block: "center" });
        }),
    );
    const { y } = await locator.boundingBox();
    await page.getByRole("link", { name: "Search", exact: true }).click();
    await page.getByRole("heading", { name: "Search" }).waitFor();
    await page.goBack();
    await isAt(locator, y);
  };

  await hub.box("Filter trees").fill("chore");
  await leaveAndReturn(page.locator("a.row").nth(15));
  expect(await hub.box("Filter trees").inputValue()).toBe("chore");

  await hub.go(`/agents/${root}`);
  await hub.press("Show earlier");
  await leaveAndReturn(hub.transcript.getByText("Step 220:"));
});

test("a phone, upright or on its side, can read tables, colours, images, durations and long names", async () => {
  const prose = "This sentence is long enough to need a column of its own.";
  const table = `|a|b|c|d|\n|-|-|-|-|\n|${prose}|${prose}|${prose}|${prose}|`;
  const colours = bash(
    String.raw`printf '\033[1;31mFAIL\033[0m \033]8;;http://x\007link\033]8;;\007 \033[8mshown\033[K'`,
  );
  await using scene = new Scene(parts({ ROOT: [colours, { text: table }] }));
  const folder = `${scene.top}/${"a-long-name-".repeat(12)}`;
  scene.write(`${folder}/file`, "");
  const clear = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=";
  const { agent } = await scene.run("ROOT", {
    folder,
    auto: true,
    images: [{ mediaType: "image/png", base64: clear }],
  });
  await using hub = await open(scene, undefined, SCREENS.phone);
  const { page, transcript } = hub;

  expect(await isInView(page.getByRole("link", { name: "New task here" }))).toBe(true);
  expect(await page.title()).toBe("Trees · Coppice");
  await page.getByText("No sub-agents").click();
  expect((await transcript.locator("td").first().boundingBox()).width).toBeGreaterThan(200);
  expect(await transcript.locator("img").evaluate((image) => getComputedStyle(image).backgroundImage)).toContain(
    "gradient",
  );
  await transcript.locator("summary").click();
  expect(await transcript.locator(".ansi-red.ansi-bold").textContent()).toBe("FAIL");
  expect(await transcript.locator("pre").last().textContent()).toBe("FAIL link shown");
  expect(await hub.overflows()).toBe(false);

  await page.setViewportSize({ width: 740, height: 360 });
  expect((await page.locator(".scroller").boundingBox()).height).toBeGreaterThan(200);
  await hub.go(`/agents/${agent.id}/timeline`);
  expect(await page.locator(".lanes small").textContent()).toMatch(/^\d+s$/);
  await page.locator(".span.is-running").click();
  await page
    .getByRole("status")
    .getByText(/ROOT: running for \d+s/)
    .waitFor();
});

test("a request that comes while the user is elsewhere is in the title and in a notification", async () => {
  const held = gate();
  await using scene = new Scene(
    parts({ ROOT: [() => held.pass().then(() => doing(call("question", { question: "Which?" }))), hello] }),
  );
  await using hub = await open(scene);
  const { page } = hub;
  // A headless browser always has the focus, and has no desktop to notify.
  await page.addInitScript(() => {
    document.hasFocus = () => false;
    window.shown = new Set();
    window.Notification = class {
      static permission = "default";
      static requestPermission = async () => (Notification.permission = "granted");
      constructor(title, { body }) {
        shown.add(Object.assign(this, { title, body }));
      }
      close = () => shown.delete(this);
    };
  });
  await page.reload();
  await hub.press("Notify me when something needs me");
  const root = await scene.start("ROOT");
  held.open();

  await until(async () => (await page.title()) === "(1) Trees · Coppice");
  expect(await page.evaluate(() => [...shown].map(({ title, body }) => [title, body]))).toEqual([
    ["ROOT needs you", "Which?"],
  ]);
  await page.evaluate(() => [...shown][0].onclick());
  await hub.press("Decline");
  await hub.stands("done");
  expect([page.url().endsWith(root), await page.evaluate(() => shown.size)]).toEqual([true, 0]);
});

test("every view of a tree is in sight on a phone", async () => {
  const writes = [doing(call("write", { path: "new.txt", content: "x" })), hello];
  await using scene = new Scene(parts({ ROOT: [doing(child("one"), child("two")), hello], ONE: writes, TWO: writes }));
  const { agent } = await scene.run("ROOT");
  await using hub = await open(scene, agent.id, SCREENS.phone);
  const views = hub.page.getByRole("navigation", { name: "Views" }).getByRole("link");
  await views.getByText("Compare").waitFor();

  for (const view of await views.all()) expect(await isInView(view)).toBe(true);
});
