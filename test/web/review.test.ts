// Reading work in the hub, commenting on it, and taking it.
import { test as anyTest, expect } from "bun:test";
import { rmSync } from "node:fs";
import { Forge } from "../support/forge.ts";
import { has } from "../support/needs.ts";
import { call, gate, parts, Scene, until } from "../support/scene.ts";
import { bash, child, Team, WAIT, write } from "../workspaces/team.ts";
import { SCREENS } from "./browser.ts";
import { browserSuite, doing, hello } from "./suite.ts";

const { test, browser, open } = await browserSuite();
const rowsOf = (hub) => hub.page.locator(".file > summary").allTextContents();
const shows = (hub, text) => hub.page.getByText(text).first().waitFor();

async function openAt(scene, name, tab, screen) {
  const hub = await open(scene, name, screen);
  await hub.tab(tab);
  return hub;
}

test("every file has a row that says what became of it", async () => {
  await using team = new Team({ files: { gone: "x\n", old: "1\n2\n", run: "r\n", dos: "a\n" } });
  const change = String.raw`seq 800000 > a.csv; rm gone; mv old new; chmod +x run; printf '\0' > bin; printf 'a\r\n' > dos`;
  await team.lead([child("w", [bash(change)]), WAIT]);
  await using hub = await openAt(team, "w", "Changes", SCREENS.phone);

  await shows(hub, "6 files changed, not yet merged.");
  expect(await rowsOf(hub)).toEqual([
    "a.csvnew+800000−0",
    "binnew · binary",
    "dosline ends → CRLF+1−1",
    "gonedeleted+0−1",
    "newrenamed from old",
    "runmode 644 → 755",
  ]);
  await shows(hub, "Only the start of 1 large file");
  await shows(hub, "a‹CR›");
  expect(await hub.overflows()).toBe(false);
});

test("a merge reminds the person to install what the child added", async () => {
  await using team = new Team();
  await team.lead([child("w", [write("package.json", "{}\n")]), WAIT]);
  await using hub = await openAt(team, "w", "Changes");
  await shows(hub, "not yet merged");
  await hub.press("Merge");
  await shows(hub, "Dependencies need installing");
  expect(team.has("package.json")).toBe(true);
});

test("a root's last turn is undone and put back from its changes", async () => {
  await using team = new Team();
  await team.lead([write("a.txt", "made\n")]);
  await using hub = await openAt(team, team.root, "Changes");
  await hub.press("Undo");
  await shows(hub, "No turn has changed your files.");
  expect(team.has("a.txt")).toBe(false);
  await hub.press("Redo");
  await shows(hub, "by the last turn");
  expect(team.read("a.txt")).toBe("made\n");
});

test("a diff of a state that no review saw does not stay on the page", async () => {
  await using team = new Team();
  await team.lead([write("a.txt", "made\n")]);
  const review = await team.client.call("review", { target: team.root });
  await team.client.call("undo", {});
  const undone = await team.client.call("diff", { target: team.root });
  await team.client.call("redo", {});
  await using hub = await openAt(team, team.root, "Changes");
  await shows(hub, "by the last turn");

  await hub.page.route(/api\/review/, (route) => route.fulfill({ json: review }));
  await hub.page.route(/api\/diff/, (route) => route.fulfill({ json: undone }));
  await hub.page.evaluate(() => dispatchEvent(new Event("focus")));
  await shows(hub, "No turn has changed your files.");
  await hub.page.unroute(/api\/diff/);

  await shows(hub, "by the last turn");
});

test("the page follows the worktree, and a merge of what it has not shown is refused", async () => {
  await using team = new Team();
  await team.lead([child("w", [write("a.txt", "seen\n")]), WAIT]);
  const { directory } = (await team.agent("w")).workspace;
  await using hub = await openAt(team, "w", "Changes");
  await shows(hub, "seen");
  const news = gate();
  await hub.page.route(/api\/(review|diff)/, (route) => news.pass().then(() => route.continue()));
  await news.reached;
  team.write(`${directory}/a.txt`, "unseen\n");
  rmSync(`${directory}/README.md`);

  await hub.press("Merge");
  await shows(hub, "has changed since you saw it");
  expect([team.has("a.txt"), team.has("README.md")]).toEqual([false, true]);

  news.open();
  await shows(hub, "unseen");
  await hub.press("Merge");
  await shows(hub, "No changes to merge");
  expect([team.read("a.txt"), team.has("README.md")]).toEqual(["unseen\n", false]);
});

test("warnings, conflicts and a failed check are on the page, before a merge and after a reload", async () => {
  await using team = new Team({ files: { ".gitignore": "out.log\n", "README.md": "hello\n" } });
  team.write("README.md", "uncommitted\n");
  const children = [
    child("drops", [bash("git show HEAD:README.md > README.md")]),
    child("ignored", [bash("echo 1 > out.log")]),
    child("clashes", [write("a.txt", "theirs\n")]),
    child("breaks", [write("b.txt", "b\n")], { check: "test ! -e a.txt" }),
    child("reviewer", [bash("echo 1 > notes.txt")], { type: "review" }),
  ];
  await team.lead([children, WAIT]);
  team.write("a.txt", "ours\n");
  await using hub = await open(team, "drops");

  await hub.press("Merge");
  await shows(hub, "drops the uncommitted changes");
  expect(team.read("README.md")).toBe("uncommitted\n");
  await hub.go("/agents/breaks/changes");
  await hub.press("Merge");
  await shows(hub, "Nothing was merged.");

  const expected = {
    drops: "drops the uncommitted changes",
    ignored: "only files that a merge leaves out",
    clashes: "It conflicts with newer changes in a.txt.",
    breaks: 'The check "test ! -e a.txt" fails',
    reviewer: "never merged",
  };
  for (const [name, text] of Object.entries(expected)) {
    await hub.go(`/agents/${name}/changes`);
    await shows(hub, text);
    expect(await hub.page.locator(".sheet").textContent()).not.toMatch(/coppice (merge|wait)|changed nothing/);
  }
  expect(await hub.page.locator(".sheet").textContent()).not.toContain("not yet merged");
});

test("comments outlive their tab and go as one message, and then only what has changed since is shown", async () => {
  const writing = (path, content) => call("write", { path, content });
  await using scene = new Scene(
    parts({
      ROOT: [doing(call("agent", { task: "KID", name: "kid" })), hello],
      KID: [
        doing(writing("a.txt", "one\ntwo\n"), writing("b.txt", "b\n")),
        hello,
        doing(writing("a.txt", "one\n2\n")),
        hello,
      ],
    }),
  );
  await scene.run("ROOT");
  await using hub = await openAt(scene, "kid", "Changes");

  await hub.press("Comment on a.txt, line 2");
  await hub.page.keyboard.type("Use a digit.");
  await hub.button("Comment on the file").last().click();
  await hub.box("Your comment on b.txt").fill("Is this");
  const other = await hub.context.newPage();
  await other.goto(hub.page.url());
  await other.getByRole("textbox", { name: "Your comment on b.txt" }).fill("Is this needed?");
  await other.close();
  await until(async () => (await hub.box("Your comment on b.txt").inputValue()) === "Is this needed?");
  await hub.press("Send 2 comments");

  await shows(hub, "1 file changed since your comments.");
  expect(await rowsOf(hub)).toEqual(["a.txt+1−1"]);
  const sent = scene
    .requestsOf("KID")
    .at(-1)
    .prompts.filter((text) => text.includes("comments on your changes"));
  expect(sent).toEqual([expect.stringContaining("a.txt, line 2:\n> +two\nUse a digit.\n\nb.txt:\nIs this needed?")]);
  await hub.press("All changes");
  await shows(hub, "2 files changed, not yet merged.");
});

test("siblings are compared, and keeping one merges it and closes only those compared", async () => {
  await using team = new Team();
  const command = `node -e "require('http').createServer().listen(0, '127.0.0.1')"`;
  const app = call("bash", { command, background: "service" });
  const attempt = (name) =>
    child(name, [write("a.txt", `${name}\n`), ...(name === "good" ? [app] : [])], {
      title: name,
      check: "grep -q good a.txt",
    });
  await team.lead([["bad", "good", "apart"].map(attempt), WAIT]);
  await using hub = await openAt(team, team.root, "Compare");
  const column = (name) => hub.page.getByRole("region", { name });

  await column("bad").getByText("Failed").waitFor();
  await column("good").getByText("Passed").waitFor();
  await column("good").locator(".line.added", { hasText: "good" }).waitFor();
  await column("good")
    .getByRole("link", { name: /^http:/ })
    .waitFor();
  expect(await column("good").textContent()).toMatch(/Cost.*\$/);
  await hub.page.getByRole("checkbox", { name: "apart" }).uncheck();
  await column("good").getByRole("button", { name: "Keep this one" }).click();
  await shows(hub, "Merge this one, and close bad?");
  await hub.press("Yes, keep it");

  await shows(hub, "Kept good");
  expect(team.read("a.txt")).toBe("good\n");
  expect(await team.agent("bad")).toMatchObject({ state: "closed", workspace: { unmerged: 1 } });
  expect(await team.agent("apart")).toMatchObject({ state: "idle" });
});

anyTest.if(Boolean(browser && has("gh")))("a pull request is shown, edited and opened", async () => {
  await using team = new Team();
  using forge = new Forge(team);
  await team.lead([child("w", [write("a.txt", "a\n")]), WAIT]);
  await using hub = await openAt(team, "w", "Changes");

  await hub.page.getByRole("link", { name: "Pull request" }).click();
  await hub.box("Title").fill("Add a");
  await hub.box("Branch").fill("add-a");
  await shows(hub, "Make the branch add-a, with its changes to a.txt.");
  expect(forge.opened).toEqual([]);
  await hub.press("Push and open");

  await hub.page.getByRole("link", { name: `${forge.page}/pull/7` }).waitFor();
  expect(forge.opened).toMatchObject([{ title: "Add a", branch: "add-a" }]);
});
