import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { referencePages } from "../../scripts/reference.ts";
import { ROOT } from "../support/scene.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");

test.each(Object.entries(referencePages()))("%s matches the definitions (npm run docs)", (path, text) => {
  expect(read(path)).toBe(text);
});

test("every link in the manual leads to a file", () => {
  const pages = ["README.md", "CONTRIBUTING.md", ...new Bun.Glob("docs/**/*.md").scanSync(ROOT)];
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, to]) => join(dirname(page), to)),
  );

  expect(links.length).toBeGreaterThan(10);
  expect(links.filter((link) => !existsSync(join(ROOT, link)))).toEqual([]);
});
