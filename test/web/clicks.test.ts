// A click does what it was aimed at, or nothing, and a form sends what it shows.
import { expect } from "bun:test";
import { existsSync, mkdirSync } from "node:fs";
import { call, gate, parts, Scene, until } from "../support/scene.ts";
import { FIREFOX, openHub, SCREENS } from "./browser.ts";
import { serveOpenCode } from "./opencode.ts";
import { bash, browserSuite, centreOf, child, doing, hello, isInView, stalls } from "./suite.ts";

const { browser, test, open } = await browserSuite();
const ASK = { settings: { permission: { bash: "ask" } } };
const waiting = async (scene) => (await scene.client.call("requests", {})).map(({ ask }) => ask.detail);

/** Stops the page's timers of half a second or more, so that the next click is a quick one however slow the machine. */
async function holdTimers(page) {
  await page.evaluate(() => {
    const real = setTimeout;
    const released = new Promise((resolve) => (window.releaseTimers = resolve));
    window.setTimeout = (run, ms) => real(ms >= 500 ? () => released.then(run) : run, ms);
  });
  return () => page.evaluate(() => releaseTimers());
}

/** Resolves with a function that lists the operations that the page has since called to act on an agent. */
async function recordActions(page) {
  await page.evaluate(() => {
    const real = fetch;
    window.called = [];
    window.fetch = (path, init) => called.push(path) && real(path, init);
  });
  const isAction = (name) => /^(interrupt|stop|resume|merge|hide|close|path)$/.test(name);
  return async () => (await page.evaluate(() => called)).map((path) => path.replace("/api/", "")).filter(isAction);
}

test("a second tap on Interrupt does not merge", async () => {
  const write = doing(call("write", { path: "half.txt", content: "half\n" }));
  await using scene = new Scene(parts({ ROOT: [doing(child("kid")), hello], KID: [write, stalls] }));
  await scene.start("ROOT");
  await scene.agent("kid");
  await using hub = await open(scene, "kid", SCREENS.phone);
  await hub.transcript.getByText("Halfway").waitFor();
  const spot = await centreOf(hub.button("Interrupt"));
  // Playwright cannot tap in a stock Firefox.
  const tap = () => (FIREFOX ? hub.page.mouse.click(...spot) : hub.page.touchscreen.tap(...spot));
  const actions = await recordActions(hub.page);
  const releaseTimers = await holdTimers(hub.page);

  await tap();
  await hub.button("Merge").waitFor();
  await tap();
  await releaseTimers();

  await hub.button("Merge").click({ trial: true });
  expect(await actions()).toEqual(["interrupt"]);
  expect(existsSync(`${scene.project}/half.txt`)).toBe(false);
  expect(await scene.agent("kid")).toMatchObject({ status: "stopped", workspace: { unmerged: 1 } });
});

test("a double click on Stop only stops", async () => {
  await using scene = new Scene(() => stalls);
  const root = await scene.start("ROOT");
  await using hub = await open(scene, root);
  await hub.transcript.getByText("Halfway").waitFor();
  const spot = await centreOf(hub.button("Stop"));
  const actions = await recordActions(hub.page);
  const releaseTimers = await holdTimers(hub.page);

  await hub.page.mouse.click(...spot);
  await hub.button("Resume").waitFor();
  await hub.page.mouse.down();
  await hub.page.mouse.up();
  await releaseTimers();

  await hub.button("Resume").click({ trial: true });
  expect(await actions()).toEqual(["stop"]);
  await hub.stands("stopped");
});

test("a key presses a button that has only just appeared, and a finger one that the mouse is not on", async () => {
  await using scene = new Scene(() => stalls);
  const root = await scene.start("ROOT");
  await using hub = await open(scene, root, { ...SCREENS.desktop, hasTouch: true });
  await hub.transcript.getByText("Halfway").waitFor();
  const stop = await centreOf(hub.button("Stop"));
  await hub.button("Interrupt").hover();
  const releaseTimers = await holdTimers(hub.page);

  await (FIREFOX ? hub.page.mouse.click(...stop) : hub.page.touchscreen.tap(...stop));
  await hub.button("Resume").focus();
  expect(await hub.button("Resume").getAttribute("aria-disabled")).toBe("true");
  await hub.page.keyboard.press("Enter");

  await until(() => scene.model.requests.length === 2);
  await releaseTimers();
});

test("OpenCode's rows keep their order, and a click meant for one child does not stop another", async () => {
  using server = serveOpenCode();
  server.work("silent");
  server.work("busy");
  await using scene = new Scene(hello);
  scene.env.OPENCODE_SERVER_PASSWORD = "secret";
  await using hub = await openHub(browser, (await scene.json("web", "--opencode", server.url)).url);
  const { page } = hub;
  const titles = () => page.locator("article strong").allTextContents();
  const stop = (name) => page.getByRole("article", { name }).getByRole("button", { name: "Stop" });
  await stop("Try a cache").waitFor();
  const [root, ...children] = await titles();

  server.work("done");
  await stop("List the slow routes").waitFor();
  expect(await titles()).toEqual([root, ...children]);

  await stop("Profile the cart query").click({ trial: true });
  await stop("Profile the cart query").hover();
  server.work("new", "Add an index");
  await until(() => stop("Add an index").isEnabled());
  await page.mouse.down();
  await page.mouse.up();
  await page.getByText("Nothing was done").waitFor();
  await stop("Try a cache").click();
  await until(() => server.aborted.length > 0);
  expect(server.aborted).toEqual(["silent"]);
});

test("a new request moves no button, and one that takes another's place takes no click meant for that", async () => {
  const [second, third] = [gate(), gate()];
  const later = (held, command) => [() => held.pass().then(() => bash(command)), hello];
  const shared = { isolation: "none" };
  const script = parts({
    ROOT: [doing(child("one", shared), child("two", shared), child("six", shared)), hello],
    ONE: [bash("touch one"), hello],
    TWO: later(second, "touch two"),
    SIX: later(third, "touch six"),
  });
  await using scene = new Scene(script, ASK);
  await using hub = await open(scene, await scene.start("ROOT"));
  const { mouse } = hub.page;
  const allow = (command) => hub.page.locator(".request", { hasText: command }).getByText("Allow once");
  const clickWithoutMoving = () => mouse.down().then(() => mouse.up());

  const [x, y] = await centreOf(allow("touch one"));
  second.open();
  await allow("touch two").waitFor();
  await clickWithoutMoving();
  await allow("touch one").waitFor({ state: "detached" });
  expect(await waiting(scene)).toEqual(["touch two"]);

  await until(() => allow("touch two").isEnabled());
  third.open();
  await allow("touch six").waitFor();
  await scene.client.call("stop", { target: "two" });
  await allow("touch two").waitFor({ state: "detached" });
  await until(() => allow("touch six").isEnabled());
  await mouse.move(x + 2, y + 1);
  await clickWithoutMoving();
  await hub.page.getByText("Nothing was done").waitFor();
  expect(await waiting(scene)).toEqual(["touch six"]);
  await clickWithoutMoving();
  await until(() => existsSync(`${scene.project}/six`));
});

test.each(Object.keys(SCREENS))(
  "on a %s, a long command leaves the buttons in view, and a reason arrives whole",
  async (screen) => {
    await using scene = new Scene(parts({ ROOT: [bash("touch line\n".repeat(200)), hello] }), ASK);
    const root = await scene.start("ROOT");
    await using hub = await open(scene, root, SCREENS[screen]);
    await hub.page.getByText("Scroll to read the rest").waitFor();
    expect([await isInView(hub.button("Allow once")), await isInView(hub.button("Deny"))]).toEqual([true, true]);

    await hub.box("Why not").fill("./scripts/fetch.sh does this");
    await hub.page.reload();
    await hub.page.getByText("Words go only with Deny").waitFor();
    expect(await hub.button("Allow once").evaluate(({ disabled }) => disabled)).toBe(true);
    await hub.press("Deny");

    await hub.stands("done");
    expect(scene.model.requests[1].results[0]).toContain("The user said: ./scripts/fetch.sh does this");
  },
);

test("a new task keeps every choice through a change of folder, a reload and Back", async () => {
  await using scene = new Scene(hello);
  scene.settings.providers.fake.models.cheap = { context: 100_000 };
  scene.configure({});
  mkdirSync(`${scene.env.HOME}/other`);
  await using hub = await open(scene);
  const { page } = hub;
  await page.getByRole("link", { name: "Start a task" }).waitFor();
  await hub.go(`/new?folder=${scene.project}`);

  await page.getByRole("textbox", { name: "Task" }).fill("Look around");
  await page.getByRole("combobox", { name: "Model" }).selectOption("fake/cheap");
  await page.getByRole("combobox", { name: "Type" }).selectOption("explore");
  await page.getByLabel("Plan first").check();
  await page.getByLabel("Folder").fill("~/oth");
  await page.getByText("oth is not a folder").waitFor();
  await page.getByLabel("Folder").fill("~/other");
  await page.reload();
  await page.getByRole("link", { name: "Search" }).click();
  await page.goBack();
  await hub.press("Start");

  await hub.stands("done");
  const [{ root, folder }] = await scene.client.call("trees", { everywhere: true });
  expect(root).toMatchObject({ title: "Look around", model: "fake/cheap", type: "explore", planning: true });
  expect(folder).toBe(`${scene.env.HOME}/other`);
});

test("a request to apply a patch shows each file as a diff, and the part that would fail", async () => {
  const input = "*** Begin Patch\n*** Update File: gone.txt\n@@\n-a\n+b\n*** Add File: new.txt\n+zebra\n*** End Patch";
  await using scene = new Scene(parts({ ROOT: [doing(call("apply_patch", { input })), hello] }), {
    settings: { permission: { edit: "ask" } },
  });
  await using hub = await open(scene, await scene.start("ROOT"));

  await hub.page.locator(".asked").waitFor();
  expect(await hub.page.locator(".asked .file").allTextContents()).toEqual([
    expect.stringMatching(/^gone\.txt.*this fails: gone\.txt does not exist/),
    expect.stringMatching(/^new\.txt.*zebra$/),
  ]);
});
