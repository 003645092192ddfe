import { expect, test } from "bun:test";
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { has } from "../support/needs.ts";
import { call, parts, ROOT, Scene, until } from "../support/scene.ts";
import { bash, browserSuite, child, doing } from "./suite.ts";

const { browser, open } = await browserSuite();

const APP = {
  ".gitignore": "node_modules\n",
  "package.json": '{ "type": "module" }',
  "index.html": '<h1></h1><script type="module" src="/main.js"></script>',
  "main.js": 'document.querySelector("h1").textContent = "plain";\n',
};
const COLOURS = ["red", "green", "blue"];

/** Copies one of our own packages into the project, with all that it needs. */
function install(name, project) {
  const [from, to] = [ROOT, project].map((top) => join(top, "node_modules", name));
  if (!existsSync(from) || existsSync(to)) return;
  cpSync(from, to, { recursive: true });
  const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(from, "package.json"), "utf8"));
  for (const each of Object.keys({ ...dependencies, ...optionalDependencies })) install(each, project);
}

const painter = (colour) => [
  bash(`sed -i s/plain/${colour}/ main.js`),
  doing(
    call("bash", { command: "node node_modules/vite/bin/vite.js --port 5173 --strictPort", background: "service" }),
  ),
  bash(
    `until node -e 'fetch("http://localhost:5173/main.js").then(r => r.text()).then(console.log)' 2>/dev/null; do sleep 0.1; done`,
  ),
  { text: "It serves." },
  doing(call("edit", { path: "main.js", old: colour, new: `dark ${colour}` })),
  { text: "Darker." },
];

test.if(browser && has("bubblewrap"))(
  "three children serve their own change of one Vite app on one port, and the hub opens all three",
  async () => {
    const script = parts({
      Compare: [doing(...COLOURS.map((colour) => child(colour))), { text: "Have a look." }],
      ...Object.fromEntries(COLOURS.map((colour) => [colour.toUpperCase(), painter(colour)])),
    });
    await using scene = new Scene(script, { files: APP });
    install("vite", scene.project);

    // With no terminal, whatever asked would be denied.
    const { code, stderr } = await scene.coppice("run", "Compare");
    expect([code, stderr.includes("Denied")]).toEqual([0, false]);
    expect(stderr).toContain("Services left running");
    for (const colour of COLOURS)
      expect(scene.requestsOf(colour.toUpperCase()).at(-1).results.at(-1)).toContain(`"${colour}"`);
    const kids = await Promise.all(COLOURS.map((name) => scene.agent(name, ({ services }) => services[0].urls[0])));

    await using hub = await open(scene, kids[0].parent);
    const rowOf = (colour) =>
      hub.page.getByRole("list", { name: "Services" }).getByRole("listitem").filter({ hasText: colour });
    // The hub's own context allows no other origin.
    await using profile = await browser.newContext();
    const tabs = {};
    for (const colour of COLOURS) {
      tabs[colour] = await profile.newPage();
      const connected = tabs[colour].waitForEvent("console", (message) => message.text().includes("connected"));
      await tabs[colour].goto(await rowOf(colour).getByRole("link", { name: "http" }).getAttribute("href"));
      await Promise.all([connected, tabs[colour].getByRole("heading", { name: colour }).waitFor()]);
    }

    await scene.client.call("send", { to: "red", text: "Darker." });
    await tabs.red.getByRole("heading", { name: "dark red" }).waitFor();

    await rowOf("green").getByRole("button", { name: "Log" }).click();
    await rowOf("green").getByText("ready in").waitFor();
    await rowOf("green").getByRole("button", { name: "Stop service" }).click();
    await rowOf("green").waitFor({ state: "detached" });

    const [, , blue] = kids;
    expect((await scene.coppice("logs", blue.services[0].id)).stdout).toContain("ready in");
    expect((await scene.coppice("list")).stdout).toContain(blue.services[0].urls[0]);
    expect((await scene.client.call("merge", { target: "blue" })).message).toMatch(/Its service ".*vite.*" was ended/);
    await until(() => !existsSync(blue.workspace.directory));
    await expect(fetch(blue.services[0].urls[0])).rejects.toThrow();

    await scene.killDaemon();
    expect((await scene.coppice("list")).stdout).toMatch(/red +service ended by a restart/);
  },
  120_000,
);
