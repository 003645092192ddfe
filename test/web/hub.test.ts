// What a person does in the hub, at both widths.
import { describe, expect } from "bun:test";
import { call, gate, parts, Scene, until } from "../support/scene.ts";
import { SCREENS } from "./browser.ts";
import { browserSuite, stalls } from "./suite.ts";

const { test, open: openAt } = await browserSuite();

const spawn = (name, more) => ({ calls: [call("agent", { task: name.toUpperCase(), name, title: name, ...more })] });
const report = (verdict) => ({
  calls: [call("agent_report", { verdict, summary: "I did it.", evidence: "Trust me." })],
});
const waits = { text: "Waiting." };

describe.each(Object.keys(SCREENS))("on a %s", (screen) => {
  async function open(scene, target?) {
    const hub = await openAt(scene, target, SCREENS[screen]);
    const panel = hub.page.getByRole("complementary");
    return Object.assign(hub, {
      panel,
      showPanel: () => screen === "phone" && hub.tab("Agents"),
      async say(text) {
        await hub.page.getByRole("textbox", { name: "Message" }).fill(text);
        await hub.press("Send");
      },
    });
  }

  test("start a task, approve a grandchild's request, then review and merge the work", async () => {
    const script = parts({
      ROOT: [spawn("lead"), waits],
      LEAD: [
        { calls: [call("write", { path: "café notes.ts", content: 'const size = "large";\n' })] },
        spawn("helper", { isolation: "none" }),
        ({ prompts }) => (prompts.at(-1).includes("outcome") ? report("PASS") : waits),
        report("PASS"),
      ],
      HELPER: [{ calls: [call("bash", { command: "echo approved" })] }, { text: "Ran it." }],
    });
    await using scene = new Scene(script, { settings: { permission: { bash: { "echo *": "ask" } } } });
    await using hub = await open(scene);
    const { page, transcript } = hub;

    await page.getByRole("link", { name: "Start a task" }).click();
    await page.getByRole("textbox", { name: "Task" }).fill("ROOT task");
    await hub.press("Start");
    const card = transcript.locator(".delegation");
    await card.getByText("waiting").waitFor();
    if (screen === "phone") await page.getByText("1 request in this tree").click();
    const request = page.getByRole("group", { name: "Request" });
    expect(await request.textContent()).toContain("ROOT task › lead › helper");
    expect(await page.title()).toBe("(1) ROOT task · Coppice");
    expect(await hub.overflows()).toBe(false);
    await hub.press("Allow once");

    await card.locator(".badge", { hasText: "PASS" }).waitFor();
    expect(scene.requestsOf("HELPER").at(-1).results[0]).toContain("approved");
    const outcome = transcript.getByRole("article").filter({ hasText: "lead: PASS" });
    expect(await outcome.textContent()).toMatch(/I did it.*What Coppice saw.*Changed 1 file/s);
    expect(await transcript.locator(".user").allTextContents()).toEqual(["ROOT task"]);

    await card.click();
    await hub.tab("Changes");
    await page.locator(".line.added .hljs-string", { hasText: '"large"' }).waitFor();
    expect(await page.locator(".file .path").textContent()).toBe("café notes.ts");
    await hub.press("Merge");
    await page.getByText("No changes to merge").waitFor();
    expect(scene.read("café notes.ts")).toBe('const size = "large";\n');

    await page.getByRole("navigation", { name: "Ancestors" }).getByText("ROOT task").click();
    await hub.showPanel();
    await hub.panel.getByLabel("Show 1 hidden").check();
    await hub.panel.getByRole("region", { name: "Finished" }).getByText("PASS · hidden").waitFor();
  });

  test("steer a child, stop it, resume it, and dismiss its failure", async () => {
    const first = gate();
    const script = parts({
      ROOT: [spawn("worker", { type: "explore" }), waits],
      WORKER: ({ replies, prompts }) => {
        if (replies === 0) return first.pass().then(() => ({ calls: [call("read", { path: "README.md" })] }));
        return prompts.at(-1).includes("Use tabs") ? stalls : report("FAIL");
      },
    });
    await using scene = new Scene(script);
    await scene.start("ROOT");
    await first.reached;
    await using hub = await open(scene, "worker");
    const { page, transcript } = hub;
    const offered = () => page.locator(".actions button").allTextContents();

    await hub.say("Use tabs.");
    await transcript.getByText("It reads this at its next step").waitFor();
    first.open();
    await transcript.getByText("Halfway").waitFor();
    expect(await transcript.locator(".user").allTextContents()).toEqual(["Use tabs."]);
    expect(await offered()).toEqual(["Interrupt", "Stop", "Close"]);

    await hub.press("Stop");
    await hub.stands("stopped");
    expect(await offered()).toEqual(["Resume", "Dismiss", "Close"]);
    await hub.press("Resume");
    await hub.stands("FAIL");
    expect((await scene.agent("worker")).type).toBe("explore");

    await hub.showPanel();
    const attention = hub.panel.getByRole("region", { name: "Needs attention" });
    await attention.getByText("worker").waitFor();
    await hub.press("Dismiss");
    await attention.waitFor({ state: "detached" });
    await hub.press("Bring back");
    await attention.waitFor();
    await hub.press("Close");
    await hub.panel.getByRole("region", { name: "Closed" }).getByText("worker").waitFor();
    expect(await page.getByRole("textbox", { name: "Message" }).count()).toBe(0);
  });

  test("a worktree's folder and shell are offered", async () => {
    await using scene = new Scene(parts({ ROOT: [spawn("worker"), waits], WORKER: [report("PASS WITH NOTES")] }));
    await scene.run("ROOT");
    const { id, workspace } = await scene.agent("worker");
    await using hub = await open(scene, "worker");

    await hub.press("Folder");
    await hub.page.getByText(workspace.directory).waitFor();
    expect(scene.read(`${workspace.directory}/README.md`)).toBe("hello\n");
    await hub.press("Shell");
    await hub.page.getByText(`coppice shell ${id}`).waitFor();
  });

  test("a restart of the daemon shows as a loss, and nothing is missed or doubled", async () => {
    let isFirstDaemon = true;
    const read = (text) => ({ text, calls: [call("read", { path: "README.md" })] });
    await using scene = new Scene(
      parts({
        ROOT: [
          read("One."),
          () => (isFirstDaemon ? stalls : read("Two.")),
          { text: "Three." },
          { text: '```js\n"Four."\n```' },
        ],
      }),
    );
    const root = await scene.start("ROOT");
    await using hub = await open(scene, root);
    const { page, transcript } = hub;
    await transcript.getByText("Halfway").waitFor();

    await scene.killDaemon();
    await page.getByRole("alert").getByText("Lost the daemon").waitFor();
    await hub.say("Go on.");
    await page.getByRole("status").getByText("cannot be reached").waitFor();
    isFirstDaemon = false;
    await scene.client.call("wait", { target: root });
    await transcript.getByText("Three.").waitFor();
    await page.getByRole("alert").waitFor({ state: "detached" });
    await hub.press("Send");

    await transcript.locator(".hljs-string").waitFor();
    await hub.stands("done");
    const said = () => transcript.locator(":scope > .markdown, .is-text, .user").allTextContents();
    await until(async () => (await said()).length === 6);
    expect(await said()).toEqual(["ROOT", "One.", "Two.", "Three.", "Go on.", '"Four."']);
  });

  test("every view has a link of its own, and fits the screen", async () => {
    await using scene = new Scene(
      parts({ ROOT: [spawn("worker", { type: "explore" }), waits], WORKER: [{ text: "Found a zebra." }] }),
    );
    const { agent } = await scene.run("ROOT");
    await using hub = await open(scene);
    const { page } = hub;
    await page.getByText("1 sub-agent").waitFor();
    expect(page.url()).not.toContain("token");

    const views = {
      [`/agents/${agent.id}/timeline`]: page.locator(".chart .mail.is-outcome"),
      [`/agents/${agent.id}/cost`]: page.getByRole("row", { name: /worker.*\$0\.00\d+.*%/ }),
      [`/agents/${agent.id}/agents`]: hub.panel.getByText("no report"),
      "/agents/worker": hub.transcript.getByText("Brief from ROOT"),
      "/agents/nobody": page.getByText("No agent here has the id"),
      "/settings": page.locator(".setting", { hasText: /limits\.depth3default/ }),
      "/settings?folder=.": page.locator(".setting", { hasText: /^modelfake\/m.*config\.json$/ }),
      "/new?folder=/nowhere": page.getByText("/nowhere is not a folder"),
      "/search?q=zebra": page.locator("mark", { hasText: "zebra" }).first(),
      "/elsewhere": page.getByText("no such page"),
    };
    for (const [path, expected] of Object.entries(views)) {
      await page.goto(hub.origin + path);
      await expected.waitFor();
      expect([path, await hub.overflows()]).toEqual([path, false]);
    }
  });
});
