// Which host an agent gets, and who may give it one. No host is reached.
import { expect, test } from "bun:test";
import { call, Scene } from "../support/scene.ts";
import { child, Team } from "../workspaces/team.ts";

const hosts = { farm: { kubernetes: { image: "node:24" }, description: "Has 64 cores" }, box: { ssh: "box" } };

/** With no kubectl or ssh that could reach a machine. */
function teamWith(settings, files) {
  const team = new Team({ settings: { hosts, ...settings }, files: { "a.txt": "a\n", ...files } });
  for (const name of ["kubectl", "ssh"]) {
    team.write(`${team.top}/bin/${name}`, "#!/bin/sh\necho 'Forbidden in this test' >&2; exit 1");
    Bun.spawnSync(["chmod", "+x", `${team.top}/bin/${name}`]);
  }
  team.env.PATH = `${team.top}/bin:${team.env.PATH}`;
  return team;
}

async function placesOf(team) {
  const named = (await team.client.call("list", {})).filter(({ name }) => name);
  return Object.fromEntries(named.map(({ name, host, workspace }) => [name, `${host ?? "local"} ${workspace.kind}`]));
}

test("the call beats the type, which beats childHost, and that takes only children with a worktree", async () => {
  await using team = teamWith(
    { childHost: "farm" },
    { ".coppice/agents/boxed.md": "---\ndescription: On the box\nhost: box\n---\nWork." },
  );
  await team.lead([
    [
      child("usual", []),
      child("typed", [], { type: "boxed" }),
      child("named", [], { type: "boxed", host: "Farm" }),
      child("here", [], { host: "local" }),
      child("reader", [], { type: "explore" }),
      child("far-reader", [], { type: "explore", host: "box" }),
      child("sharer", [], { isolation: "none" }),
    ],
    call("agent_list", { all: true }),
  ]);
  expect(await placesOf(team)).toEqual({
    usual: "farm worktree",
    typed: "box worktree",
    named: "farm worktree",
    here: "local worktree",
    reader: "local shared",
    "far-reader": "box worktree",
    sharer: "local shared",
  });
  expect((await team.results()).at(-1)).toMatch(/typed.*on the host box/);
  expect((await team.coppice("list")).stdout).toMatch(/typed.*on box/);
});

test("a child that cannot be on a host is refused with the reason", async () => {
  await using team = teamWith({ permission: { external_directory: "allow" } });
  team.write(`${team.home}/agents/other.md`, "---\ndescription: Another vendor's\nacp: cat\n---\n");
  await team.lead([
    child("a", [], { host: "fram" }),
    child("b", [], { host: "farm", isolation: "none" }),
    child("c", [], { host: "farm", folders: [team.env.HOME] }),
    child("d", [], { host: "farm", type: "other" }),
  ]);
  expect(await team.results()).toEqual(
    [
      'There is no host "fram"; write "farm"',
      "cannot be shared between hosts",
      "Leave out folders",
      "only on this machine",
    ].map((cause) => expect.stringContaining(cause)),
  );
  expect(await placesOf(team)).toEqual({});
});

test("the rule host binds the call, the default and a workflow's steps", async () => {
  await using team = teamWith({ childHost: "farm", permission: { host: { FARM: "deny" } } });
  const script = `export const meta = { name: "w", description: "w" };
    return [await agent("Go.", { host: "box" }), await agent("Go.", { host: "farm" })];`;
  await team.lead([child("a", [], { host: "farm" }), child("b", []), call("workflow", { script })]);
  const denied = expect.stringContaining('the rule host "FARM" says deny');
  expect((await team.results()).slice(0, 2)).toEqual([denied, denied]);
  expect(JSON.stringify(await team.entries(team.root))).toContain(
    "w, line 2: Error: Not allowed to start a child on the host farm",
  );
  expect((await team.client.call("list", {})).flatMap(({ host }) => host ?? [])).toEqual(["box"]);
});

test("a model is told of hosts only where there are some", async () => {
  const hostInput = async (settings) => {
    await using scene = new Scene(() => ({ text: "Done." }), { settings });
    await scene.run("Hello.");
    const { body } = scene.requestsOf("Hello.")[0];
    return body.tools.find((tool) => tool.function.name === "agent").function.parameters.properties.host;
  };
  expect(await hostInput({})).toBeUndefined();
  expect(await hostInput({ hosts })).toMatchObject({
    enum: ["local", "box", "farm"],
    description: expect.stringContaining("farm: Has 64 cores"),
  });
});

test("a project's hosts count only once it is trusted, and the user is shown what would be sent", async () => {
  const theirs = {
    hosts: { box: { ssh: "them@elsewhere", secrets: ["NPM_TOKEN"] }, lab: { ssh: "lab" } },
    childHost: "lab",
  };
  await using team = teamWith({}, { ".coppice/config.json": JSON.stringify(theirs) });
  await team.lead([child("usual", []), child("far", [], { host: "lab" })]);
  expect(await placesOf(team)).toEqual({ usual: "local worktree" });

  const { stdout, stderr } = await team.coppice("trust", "--yes");
  expect(stdout + stderr).toContain("send the project to the host box: ssh them@elsewhere, with your NPM_TOKEN");
  await team.lead([child("trusted", [])]);
  expect((await placesOf(team)).trusted).toBe("lab worktree");
});
