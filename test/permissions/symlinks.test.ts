// Protected places that are symlinks, or lie behind one.
import { describe, expect, test } from "bun:test";
import { existsSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { judge } from "../../src/permissions/judge.ts";
import { grep } from "../../src/tools/grep.ts";
import { has } from "../support/needs.ts";
import { rules, site } from "./site.ts";

/** Moves what is at `path` to `target`, and leaves a link. */
function relocate(path, target) {
  renameSync(path, target);
  symlinkSync(target, path);
}

const actionOf = async (kind, path, context) => (await judge([{ kind, path }], context)).action;

describe.each(["/tmp", "/var/tmp"])("under %s", (under) => {
  test.each([
    ["a credential folder", "user/.ssh", "/id_test", "ask"],
    ["a credential file", "user/.netrc", "", "ask"],
    ["a file in a credential folder", "user/.ssh/id_test", "", "ask"],
    ["a file deep in a credential folder", "user/.aws/sso/cache/token", "", "ask"],
    ["Coppice's settings", "user/.local/share/coppice/config.json", "", "deny"],
    ["Coppice's logins", "user/.local/share/coppice/auth.json", "", "deny"],
  ])("%s that is kept in the project stays protected", async (_, name, below, action) => {
    using place = site(under);
    place.write(name + below, "linked-secret");
    const [link, target] = [`${place.top}/${name}`, `${place.checkout}/kept`];
    relocate(link, target);
    const root = place.agent("root", { rules: rules("external_directory allow") });
    for (const path of [link, target]) expect(await actionOf("read", path + below, root)).toBe(action);
    expect((await grep.run({ pattern: "linked-secret" }, root)).text).toStartWith("No matches");
    if (has("bubblewrap")) {
      expect((await root.run(`cat notes.txt ${link}${below} kept${below} 2>/dev/null; true`)).output).toBe("notes\n");
    }
  });

  test("rules about a home that is a link hold under its real name", async () => {
    using place = site(under);
    place.write("user/private/diary", "diary-secret");
    place.write("user/reference/manual");
    relocate(place.env.HOME, `${place.top}/real`);
    const home = `${place.top}/real/.local/share/coppice`;
    const root = place.agent("root", { home, rules: rules("read deny ~/private/*", "external_directory allow ~/*") });
    const expected = { "private/diary": "deny", "reference/manual": "allow", ".ssh/id_test": "ask" };
    for (const [name, action] of Object.entries(expected)) {
      for (const top of ["user", "real"])
        expect(await actionOf("read", `${place.top}/${top}/${name}`, root)).toBe(action);
    }
    if (has("bubblewrap")) {
      const { output } = await root.run("git config user.name; cat ~/private/* ~/.ssh/* ~/.netrc 2>/dev/null; true");
      expect(output).toBe("Test\n");
    }
  });

  test("a cache folder that is a link is written by commands and read by the tools", async () => {
    using place = site(under);
    mkdirSync(`${place.top}/disk`);
    symlinkSync(`${place.top}/disk`, `${place.env.HOME}/.cache`);
    const child = place.agent("child");
    const cached = `${place.top}/disk/coppice/toolchains/xdg`;
    expect(await actionOf("read", cached, child)).toBe("allow");
    if (has("bubblewrap")) {
      await child.run("mkdir $XDG_CACHE_HOME");
      expect(existsSync(cached)).toBe(true);
    }
  });
});

test("a deny that names the project by a link holds in the checkout and in worktrees", async () => {
  using place = site();
  const alias = `${place.top}/alias`;
  symlinkSync(place.checkout, alias);
  const child = place.agent("child", { rules: rules(`read deny ${alias}/secrets/*`) });
  for (const top of [place.checkout, child.scope.root]) {
    expect(await actionOf("read", `${top}/secrets/token`, child)).toBe("deny");
  }
  if (has("bubblewrap")) expect((await child.run("cat secrets/*")).output).not.toContain("token-secret");
});

test("an allow does not follow a link in the workspace", async () => {
  using place = site();
  const link = `${place.checkout}/out`;
  symlinkSync(`${place.top}/elsewhere`, link);
  const root = place.agent("root", { rules: rules(`edit deny ${link}/*`, `external_directory allow ${link}/*`) });
  expect(await actionOf("read", `${link}/file.txt`, root)).toBe("ask");
});

test("an ask about a link in the workspace softens no deny of what it leads to", async () => {
  using place = site();
  symlinkSync(place.home, `${place.checkout}/state`);
  symlinkSync(`${place.checkout}/secrets`, `${place.checkout}/other`);
  const asks = ["state", "other"].map((name) => `read ask ${place.checkout}/${name}/*`);
  const root = place.agent("root", { rules: rules("read deny secrets/*", ...asks) });
  for (const path of [`${place.home}/keys.json`, `${place.checkout}/secrets/token`]) {
    expect(await actionOf("read", path, root)).toBe("deny");
  }
  if (has("bubblewrap")) expect((await root.run("cat other/*")).output).not.toContain("token-secret");
});

test("settings that are a link to an ordinary file are guarded by their name", async () => {
  using place = site();
  symlinkSync("notes.txt", `${place.checkout}/opencode.json`);
  expect(await actionOf("edit", `${place.checkout}/opencode.json`, place.agent("root"))).toBe("ask");
});

test.if(has("bubblewrap"))("a link in place of a read-only folder uncovers nothing", async () => {
  using place = site();
  const child = place.agent("child");
  rmSync(`${child.scope.root}/.coppice`, { recursive: true });
  symlinkSync(`${place.home}/keys.json`, `${child.scope.root}/.coppice`);
  symlinkSync(`${place.home}/keys.json`, `${child.scope.root}/.git/worktrees`);
  const command = "git add -n notes.txt; cat notes.txt .coppice $(git rev-parse --git-dir)/worktrees 2>/dev/null; true";
  expect((await child.run(command)).output).toBe("notes\n");
});
