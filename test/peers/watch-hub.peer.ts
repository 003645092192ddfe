// The hub, in a browser, on a real OpenCode server and its own sub-agents.
import { describe, expect } from "bun:test";
import { serveScripted } from "../../src/scripted/server.ts";
import { Scene, until } from "../support/scene.ts";
import { openHub, SCREENS } from "../web/browser.ts";
import { browserSuite, hello, isInView } from "../web/suite.ts";
import { BACKGROUND, nestingSettings, script, sessionsOf } from "./native-agents.ts";
import { PASSWORD, serveOpenCode } from "./opencode.ts";
import { Peer } from "./programs.ts";

const { browser, test } = await browserSuite();
const TIMEOUT_MS = 240_000;

async function stage(program, env = {}) {
  const stack = new AsyncDisposableStack();
  const stalled = [];
  const model = stack.use(
    serveScripted((request) => {
      const answer = script(request);
      if (answer.stall) stalled.push(request);
      return answer;
    }),
  );
  const peer = stack.use(new Peer(program, model.url));
  const scene = stack.use(new Scene(hello));
  scene.env.OPENCODE_SERVER_PASSWORD = PASSWORD;
  let { url, call, server } = await serveOpenCode(peer, { ...BACKGROUND, ...env });
  return {
    ...sessionsOf(program, peer, call),
    peer,
    signal: (name) => server.kill(name),
    exited: () => server.exited,
    /** Resolves once that many children hang in a reply. */
    hanging: (count) => until(() => stalled.length >= count),
    list: async () => (await scene.coppice("list", "--opencode", url)).stdout,
    async restart() {
      await peer.kill();
      ({ server } = await serveOpenCode(peer, { ...BACKGROUND, ...env }, Number(new URL(url).port)));
    },
    async open(screen?) {
      const hub = stack.use(await openHub(browser, (await scene.json("web", "--opencode", url)).url, screen));
      hub.page.setDefaultTimeout(60_000);
      // OpenCode 1 ends a child's title with its agent.
      const row = (title) => hub.page.getByRole("article", { name: new RegExp(`^${title}( \\(@.*)?$`) });
      return {
        ...hub,
        row,
        titles: async () =>
          (await hub.page.locator(".watched strong").allTextContents()).map((each) => each.split(" (@")[0]),
        shows: (title, text) => row(title).filter({ hasText: text }).waitFor(),
        reads: (title, label) => row(title).locator(".badge", { hasText: label }).waitFor(),
        stop: (title) => hub.page.mouse.move(0, 0).then(() => row(title).getByRole("button", { name: "Stop" }).click()),
      };
    },
    [Symbol.asyncDispose]: () => stack.disposeAsync(),
  };
}

/** The texts that are drawn wider than their box, or beyond the screen. */
function cutOff(page, selector) {
  return page
    .locator(selector)
    .evaluateAll((all) =>
      all
        .filter((each) => each.scrollWidth > each.clientWidth + 1 || each.getBoundingClientRect().right > innerWidth)
        .map((each) => each.textContent),
    );
}

describe.each(["opencode1", "opencode2"] as const)("the hub on %s", (program) => {
  const isFirst = program === "opencode1";

  test(
    "counts a root's subtree, and opens each conversation at its own address",
    async () => {
      await using openCode = await stage(program);
      await openCode.delegate("Speed up the checkout", "scout work background", "broken fail background");
      await openCode.delegate("Audit", "quick finish foreground", "slow hang foreground");
      const hub = await openCode.open();
      const { page, transcript } = hub;

      await hub.reads("scout", "completed");
      await hub.shows("Audit", /2 sub-agents · 1 running · \$[\d.]+ in all/);
      await page.getByText("subagent_depth 1 (default)").waitFor();
      await hub.reads("quick", "completed");
      await hub.shows("quick", "$0.20");
      await hub.shows("Speed up the checkout", /2 sub-agents · \$0\.3\d in all/);

      await hub.row("Speed up the checkout").getByRole("link").click();
      const handBack = transcript.locator(".status", { hasText: /scout.*: completed/ });
      await handBack.locator("strong", { hasText: "three" }).waitFor();
      await transcript.locator(".status.bad", { hasText: /broken.*: failed.*No such model/ }).waitFor();
      expect(await transcript.locator(".user").allTextContents()).toEqual([expect.stringMatching(/^CHILD scout/)]);
      expect(await transcript.textContent()).not.toMatch(/<\/?(task|subagent|summary)/);
      expect(await transcript.locator("details a.delegation").count()).toBe(0);
      const panel = page.getByRole("complementary", { name: "Sub-agents" });
      await panel.getByText("Its last turn failed: No such model.").waitFor();
      await page.locator(".facts", { hasText: "subagent_depth 1 (default)" }).waitFor();

      await transcript.locator("a.delegation", { hasText: /scout.*completed/ }).click();
      await transcript.locator(".status", { hasText: /Brief from Speed up the checkout.*ACT work/s }).waitFor();
      await transcript.getByText("Looking <b>now</b>").waitFor();
      expect(await transcript.textContent()).not.toContain("Index:");
      await transcript.locator(".call", { hasText: /ls nope.*exit 2/ }).waitFor();
      await transcript.locator(".call", { hasText: /edit.*cart\.txt.*slow.*fast/s }).waitFor();

      const phone = await openCode.open(SCREENS.phone);
      await phone.row("scout").waitFor();
      await phone.page.goto(page.url());
      await phone.transcript.getByText("Thinking: Hmm").waitFor();
      await phone.page.getByRole("navigation", { name: "Ancestors" }).getByText("Speed up the checkout").click();
      await phone.tab("Sub-agents (2)");
      await phone.shows("scout", "Its last turn completed.");
      expect(await phone.overflows()).toBe(false);

      // OpenCode 2's call does not name its child until it returns.
      await page.getByRole("navigation", { name: "Ancestors" }).getByText("OpenCode").click();
      await hub.row("Audit").getByRole("link").click();
      await transcript.locator("a.delegation", { hasText: /slow.*running/ }).click();
      await hub.stands("running");
      await hub.press("Stop");
      await hub.stands("cancelled");
      await transcript.getByText("The turn was stopped").waitFor();
      await page.goto(page.url().replace(/ses_\w+$/, "ses_gone"));
      await page.getByText("OpenCode has no conversation ses_gone").waitFor();
    },
    TIMEOUT_MS,
  );

  test(
    "follows a long conversation as it grows, and pages back to its start",
    async () => {
      await using openCode = await stage(program);
      const id = await openCode.create("long");
      const hub = await openCode.open();
      const steps = async () => (await hub.transcript.textContent()).match(/Step \d+\./g);
      const all = Array.from({ length: 55 }, (_, step) => `Step ${step}.`);
      await hub.row("long").getByRole("link").click();
      await hub.transcript.getByText("Nothing has been said yet.").waitFor();

      await openCode.prompt(id, "ACT long");
      await hub.transcript.getByText("three").waitFor({ timeout: 180_000 });
      await until(() => isInView(hub.transcript.getByText("three")));

      await hub.page.reload();
      await hub.press("Show earlier");
      await hub.transcript.getByText("ACT long").waitFor();
      expect(await steps()).toEqual(all);
      expect(await hub.button("Show earlier").count()).toBe(0);
    },
    TIMEOUT_MS,
  );

  test(
    "keeps its order, and says which child a stop ended and what became of that one's children",
    async () => {
      await using openCode = await stage(program, nestingSettings(program));
      await openCode.delegate("root", "middle nest foreground", "other hang foreground", "third hang foreground");
      await openCode.hanging(4);
      const hub = await openCode.open();
      await hub.shows("root", "5 sub-agents · 5 running");
      await hub.page.getByText("subagent_depth 3", { exact: true }).waitFor();
      const order = await hub.titles();

      await hub.stop("middle");
      const toast = hub.page.getByRole("status");
      await toast.getByText(/^Stopped “middle/).waitFor();
      const [, ended, goingOn = ""] = (await toast.textContent()).split(/Stopped with it:|Still running below it:/);
      const namesIn = (text) => (text.match(/inner|aside/g) ?? []).sort();
      expect([namesIn(ended), namesIn(goingOn)]).toEqual(isFirst ? [["aside", "inner"], []] : [["inner"], ["aside"]]);
      await hub.reads("middle", "cancelled");
      await hub.reads("aside", isFirst ? "cancelled" : "running");

      await hub.stop("third");
      await toast.getByText(/^Stopped “third.*No sub-agent of its own was running/).waitFor();
      await hub.reads("third", "cancelled");
      await hub.reads("other", "running");
      expect(await hub.titles()).toEqual(order);
    },
    TIMEOUT_MS,
  );

  test(
    "does not stop a child whose row has moved under the pointer",
    async () => {
      await using openCode = await stage(program);
      await openCode.delegate("older", "meant hang foreground");
      await openCode.hanging(1);
      const hub = await openCode.open();
      const { page } = hub;
      const stop = (title) => hub.row(title).getByRole("button", { name: "Stop" });
      await stop("meant").click({ trial: true });
      await stop("meant").hover();

      // A new tree of the same shape goes on top, which puts its child's button exactly there.
      await openCode.delegate("newer", "other hang foreground");
      await hub.row("other").getByRole("button", { name: "Send to background" }).waitFor();
      await until(() => stop("other").isEnabled());
      await page.mouse.down();
      await page.mouse.up();
      await page.getByText("Nothing was done").waitFor();

      await hub.stop("meant");
      await hub.reads("meant", "cancelled");
      expect(await openCode.list()).toMatch(/other.* ses_\w+ +running/);
    },
    TIMEOUT_MS,
  );

  test(
    "settles every child, though more are interrupted than one refresh can probe",
    async () => {
      await using openCode = await stage(program);
      await openCode.delegate("older", "done finish foreground", "broken fail foreground");
      await until(async () => /older.* idle/.test(await openCode.list()));
      const cut = Array.from({ length: 13 }, (_, index) => `cut${index}`);
      await openCode.delegate("newer", ...cut.map((name) => `${name} hang foreground`));
      await openCode.hanging(cut.length);
      await openCode.restart();

      const hub = await openCode.open();
      await hub.reads("done", "completed");
      await hub.shows("broken", "Its last turn failed: No such model.");
      for (const name of cut) await hub.reads(name, "interrupted");
      expect(await openCode.list()).not.toContain("unknown");
    },
    TIMEOUT_MS,
  );

  test(
    "tells a child that was cut off with its parent from one that was stopped, even during a retry",
    async () => {
      await using openCode = await stage(program);
      const root = await openCode.delegate("root", "cut hang foreground", "halt hang foreground");
      await openCode.delegate("back", "limited retry background");
      await openCode.delegate("last", "quit hang foreground");
      await openCode.hanging(3);
      const hub = await openCode.open();

      await hub.reads("limited", "retrying");
      await hub.stop("limited");
      await hub.reads("limited", "cancelled");
      await hub.stop("halt");
      await hub.reads("halt", "cancelled");
      await openCode.interrupt(root);
      // OpenCode 1 cancels a parent's children one by one, and records it so.
      await hub.reads("cut", isFirst ? "cancelled" : "interrupted");

      const run = openCode.peer.spawn(["run", ...(isFirst ? [] : ["--standalone"]), "CHILD left hang foreground"]);
      run.stdin.end();
      await openCode.hanging(4);
      process.kill(-run.pid, "SIGINT");
      await run.exited;
      // A fresh reading, since the hub already took it for interrupted while another process ran it.
      const listed = await openCode.list();
      expect(listed).toMatch(/left.* ses_\w+ +interrupted/);

      openCode.signal("SIGINT");
      await openCode.exited();
      await openCode.restart();
      await hub.reads("last", "idle");
      await hub.reads("quit", "interrupted");
      await hub.reads("halt", "cancelled");
    },
    TIMEOUT_MS,
  );

  test(
    "says what a child waits for, and keeps the list under a warning while the server is frozen or down",
    async () => {
      await using openCode = await stage(program, nestingSettings(program));
      const acts = ["permit", "ask", "retry", "retryOnce"];
      await openCode.delegate("root", ...acts.map((act) => `${act} ${act} foreground`));
      const hub = await openCode.open();
      const warning = hub.page.getByRole("alert");

      await hub.shows("permit", /for a permission: (bash|shell) touch made.*needs permission/);
      await hub.shows("ask", /for an answer: Which colour\?.*needs an answer/);
      await hub.shows("retry", /again in \d+m \d+s, after: Slow down.*retrying/);
      await openCode.hanging(1);
      await hub.reads("retryOnce", "running");
      await hub.shows("root", "4 running · 2 need input");
      expect(await openCode.list()).toMatch(/permit.*needs permission/);

      openCode.signal("SIGSTOP");
      await warning.getByText(/has not answered.*how things stood at/).waitFor();
      expect(await hub.titles()).toHaveLength(5);
      openCode.signal("SIGCONT");
      await warning.waitFor({ state: "detached" });

      await hub.row("root").getByRole("link").click();
      await hub.transcript.getByText("CHILD permit").waitFor();
      await openCode.peer.kill();
      await warning.getByText("Cannot reach OpenCode").waitFor();
      expect(await hub.transcript.locator("a.delegation").count()).toBe(4);
      await hub.page.goBack();
      await hub.page.reload();
      await warning.getByText("Cannot reach OpenCode").waitFor();
      expect(await hub.titles()).toHaveLength(5);

      await openCode.restart();
      await hub.reads("permit", "interrupted");
      await warning.waitFor({ state: "detached" });
    },
    TIMEOUT_MS,
  );

  test(
    "keeps the one busy child of over 200 conversations in view, and on a phone cuts nothing off",
    async () => {
      await using openCode = await stage(program);
      const title = "Find out why the checkout is slow for customers who have more than a hundred items in the cart";
      await openCode.delegate("old", `${title} hang background`, "early finish background");
      await openCode.hanging(1);
      await until(async () =>
        /old.* idle.*early.* completed|early.* completed.*old.* idle/s.test(await openCode.list()),
      );
      const crowd = async (from) => {
        for (let index = from; index < from + 205; index++) await openCode.create(`chat ${index}`, openCode.peer.home);
      };
      await crowd(0);
      const hub = await openCode.open(SCREENS.phone);

      await hub.reads(title, "running");
      await hub.shows("old", /2 sub-agents · 1 running · \$[\d.]+ in all/);
      expect(await isInView(hub.row(title))).toBe(true);
      expect(await cutOff(hub.page, ".watched :is(a, p, small, .badge)")).toEqual([]);
      expect(await hub.row("early").count()).toBe(0);
      await hub.row("old").getByRole("button", { name: "Sub-agents" }).click();
      await hub.reads("early", "completed");
      await hub.row("old").getByRole("button", { name: "Sub-agents" }).click();
      await hub.row("early").waitFor({ state: "detached" });
      expect(await hub.row(title).count()).toBe(1);

      await crowd(205);
      await hub.row("chat 409").waitFor();
      await hub.reads(title, "running");
      await hub.page.getByRole("button", { name: "Running 1" }).click();
      await until(async () => (await hub.titles()).join() === `old,${title}`);
      await hub.page.getByRole("button", { name: /^All/ }).click();
      await hub.box("Filter conversations").fill("EARLY");
      await until(async () => (await hub.titles()).join() === "old,early");
      await hub.row("early").getByRole("link").click();
      await hub.transcript.getByText("three").waitFor();
      await hub.page.goBack();
      await until(async () => (await hub.titles()).join() === "old,early");
    },
    TIMEOUT_MS,
  );
});
