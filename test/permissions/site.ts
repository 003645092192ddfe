import { cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { LocalHost } from "../../src/host/local/host.ts";
import { runCommand } from "../../src/tools/command.ts";

/** Rules from lines such as `bash deny git push *`. */
export function rules(...lines) {
  return lines.map((line) => {
    const [tool, action, ...pattern] = line.split(" ");
    return { tool, action, pattern: pattern.join(" ") || "*" };
  });
}

/** A scratch machine: a user's home, COPPICE_HOME and a repository with the worktrees `child` and `sibling`. */
export function site(under = tmpdir()) {
  const top = realpathSync(mkdtempSync(join(under, "coppice-site-")));
  const checkout = join(top, "project");
  const home = join(top, "user/.local/share/coppice");
  const env = { PATH: "/usr/local/bin:/usr/bin:/bin", HOME: join(top, "user") };
  const worktree = (name) => join(home, "worktrees", name, "project");
  const write = (path, text = "") => {
    mkdirSync(dirname(join(top, path)), { recursive: true });
    writeFileSync(join(top, path), text);
  };
  const git = (...args) => {
    const done = Bun.spawnSync(["git", ...args], { cwd: checkout, env });
    if (!done.success) throw new Error(done.stderr.toString());
    return done.stdout.toString().trim();
  };
  write("user/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n");
  write("user/.ssh/id_test", "ssh-secret");
  write("user/.netrc", "netrc-secret");
  write("user/.local/share/coppice/keys.json", "key-secret");
  write("elsewhere/file.txt", "elsewhere");
  write("project/notes.txt", "notes\n");
  write("project/src/app.ts");
  write("project/secrets/token", "token-secret");
  write("project/.env", "A=env-secret");
  write("project/.coppice/.gitignore", "*");
  git("init", "-q");
  git("add", "-A");
  git("commit", "-qm", "First");
  for (const name of ["child", "sibling"]) cpSync(checkout, worktree(name), { recursive: true });

  const host = new LocalHost();
  function agent(name, { rules = [], bounds = [], granted = [], ...scope } = {}) {
    const isRoot = name === "root";
    const root = isRoot ? checkout : worktree(name);
    const relatives = () => (isRoot ? [worktree("child"), worktree("sibling")] : [checkout]);
    const temp = join(top, "temp", name);
    const context = {
      agentId: name,
      host,
      authority: { rules, bounds, granted },
      scope: {
        directory: root,
        root,
        checkout,
        isolated: !isRoot,
        isMounted: !isRoot,
        isRoot,
        relatives,
        temp,
        home,
        sandbox: true,
        ...scope,
      },
      env,
      signal: new AbortController().signal,
    };
    return {
      ...context,
      run: (command, options = {}) => runCommand({ command, context, timeoutMs: 20_000, ...options }),
    };
  }
  const remove = () => rmSync(top, { recursive: true, force: true });
  return { top, checkout, home, env, worktree, write, git, agent, remove, [Symbol.dispose]: remove };
}
