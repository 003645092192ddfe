import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { referencePages } from "../../scripts/reference.ts";
import { ROOT } from "../support/scene.ts";

const read = (path) => readFileSync(join(ROOT, path), "utf8");

test.each(Object.entries(referencePages()))("%s matches the definitions (npm run docs)", (path, text) => {
  expect(read(path)).toBe(text);
});

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page) {
  const headings = [...read(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) => heading.toLowerCase());
  return headings.map((heading) => heading.replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

test("every link in the manual leads to a file, and to a heading if it names one", () => {
  const pages = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", ...new Bun.Glob("docs/**/*.md").scanSync(ROOT)];
  const links = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(([, to, anchor]) => ({
      page,
      file: to ? join(dirname(page), to) : page,
      anchor,
    })),
  );
  const isBroken = ({ file, anchor }) => !existsSync(join(ROOT, file)) || (anchor && !anchorsOf(file).includes(anchor));

  expect(links.length).toBeGreaterThan(10);
  expect(links.filter(isBroken)).toEqual([]);
});
