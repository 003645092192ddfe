import { afterAll } from "bun:test";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const USER = "data/config.json";
export const PROJECT = "repo/.coppice/config.json";

/** Returns a maker of scratch folders with `home`, `data` (COPPICE_HOME) and `repo`, which go when the tests end. */
export function sites() {
  const all = realpathSync(mkdtempSync(join(tmpdir(), "coppice-config-")));
  afterAll(() => rmSync(all, { recursive: true }));
  return (files = {}, env = {}) => {
    const top = mkdtempSync(join(all, "site-"));
    const at = (path) => join(top, path);
    const write = (path, content, mode = 0o644) => {
      mkdirSync(dirname(at(path)), { recursive: true });
      writeFileSync(at(path), typeof content === "string" ? content : JSON.stringify(content), { mode });
    };
    write("repo/.git/HEAD", "");
    for (const [path, content] of Object.entries(files)) write(path, content);
    return { at, write, lookup: { home: at("data"), folder: at("repo"), env: { HOME: at("home"), ...env } } };
  };
}

export function refusalOf(action) {
  try {
    action();
  } catch (error) {
    return `${error.code}: ${error.message}`;
  }
  throw new Error("Nothing was refused.");
}

const matches = (pattern, text) =>
  new RegExp(`^${RegExp.escape(pattern).replaceAll("\\*", ".*").replaceAll("\\?", ".")}$`).test(text);

/** The strictest of the lists' last matches. */
export function verdict({ rules, bounds = [] }, tool, ...subjects) {
  const answers = [rules, ...bounds].map(
    (list) => list.findLast((r) => matches(r.tool, tool) && subjects.some((each) => matches(r.pattern, each)))?.action,
  );
  return ["deny", "ask"].find((action) => answers.includes(action)) ?? "allow";
}
