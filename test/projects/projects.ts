// Tiny projects of the usual kinds. Each has a `check` that passes while its file `answer` says 42.
import { join } from "node:path";
import { PYTHON } from "../support/needs.ts";

const json = JSON.stringify;
const COMMIT = "git add -A && git commit -qm first";
const INSTALLED = join(import.meta.dirname, "node_modules");

/** `app` loads `lib` from an ignored `dist/`, and `lib`'s source through the launcher of an installed package. */
function monorepo(libVersion, install, files) {
  return {
    files: {
      ".gitignore": "node_modules/\ndist/\n.yarn/\n.pnp.*\n",
      "package.json": json({ private: true, workspaces: ["packages/*"] }),
      "packages/lib/package.json": json({ name: "@demo/lib", version: "1.0.0", main: "dist/index.js" }),
      "packages/lib/dist/index.js": 'module.exports = require("../answer.js");\n',
      "packages/lib/answer.js": "module.exports = 42;\n",
      "packages/app/package.json": json({
        name: "app",
        version: "1.0.0",
        scripts: { test: "runner check.js" },
        dependencies: { "@demo/lib": libVersion, runner: "file:../../runner.tgz" },
      }),
      "packages/app/check.js": 'require("assert").equal(require("@demo/lib"), 42);\n',
      "package/package.json": json({ name: "runner", version: "1.0.0", bin: { runner: "cli.js" } }),
      "package/cli.js": '#!/usr/bin/env node\nrequire(require("path").resolve(process.argv[2]));\n',
      ...files,
    },
    setup: `tar czf runner.tgz package && rm -r package && ${install} && ${COMMIT}`,
    answer: "packages/lib/answer.js",
  };
}

const plugin = (name, version) =>
  `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
const POM = `<project><modelVersion>4.0.0</modelVersion>
<groupId>demo</groupId><artifactId>demo</artifactId><version>1</version>
<properties><maven.compiler.release>11</maven.compiler.release></properties>
<build><plugins>${plugin("resources", "3.3.1")}${plugin("compiler", "3.13.0")}${plugin("surefire", "3.2.5")}</plugins></build>
</project>`;

/** Fails with the file's text, unless that is 42. */
const expects42 = (file) => `{ grep -qx 42 ${file} || ! cat ${file}; }`;
const IS_CLEAN = 'test -z "$(git status --porcelain || echo failed)"';

/** `isLarge` says that it is too large for a plain copy where an overlay can be had. `cold` is what a rebuild prints. */
export const PROJECTS = {
  npm: { ...monorepo("*", "npm install --offline --no-audit --no-fund"), check: "npm test -w app" },
  pnpm: {
    ...monorepo("workspace:*", "pnpm install --offline", {
      "package.json": json({ private: true }),
      "pnpm-workspace.yaml": "packages: [packages/*]\n",
    }),
    check: "pnpm -r test",
  },
  Yarn: { ...monorepo("workspace:*", "yarn install"), check: "yarn workspace app test" },
  Next: {
    files: {
      ".gitignore": "node_modules/\n.next/\n",
      "package.json": json({ private: true, scripts: { build: "next build" } }),
      "package-lock.json": "{}",
      "answer.js": "export default 42;\n",
      "app/layout.js": "export default ({ children }) => <html><body>{children}</body></html>;\n",
      "app/page.js": `import answer from "../answer.js";
        export default function Page() { if (answer !== 42) throw new Error("Got " + answer); return <p>Right</p>; }`,
    },
    setup: `cp -R '${INSTALLED}' node_modules && ${COMMIT}`,
    check: "npm run build",
    answer: "answer.js",
    isLarge: true,
  },
  uv: {
    files: {
      ".gitignore": "__pycache__/\n",
      "pyproject.toml": `[project]\nname = "demo"\nversion = "1"\ndependencies = ["six==1.17.0"]\nscripts = { check = "demo.check:main" }
[build-system]\nrequires = ["hatchling==1.27.0"]\nbuild-backend = "hatchling.build"\n`,
      "src/demo/__init__.py": "ANSWER = 42\n",
      "src/demo/check.py": "import demo, six\ndef main():\n    assert demo.ANSWER == 42, demo.ANSWER\n",
    },
    setup: `uv sync --python ${PYTHON} && ${COMMIT}`,
    check: "uv run check",
    cold: "Building",
    answer: "src/demo/__init__.py",
  },
  "an editable venv": {
    files: {
      ".gitignore": ".venv/\n*.egg-info/\n",
      "pyproject.toml": '[project]\nname = "demo"\nversion = "1"\n',
      "src/demo/__init__.py": "ANSWER = 42\n",
      "tests/test_demo.py": "import demo\ndef test_answer():\n    assert demo.ANSWER == 42\n",
    },
    setup: `${PYTHON} -m venv --system-site-packages --without-pip .venv &&
      .venv/bin/python -m pip install -q --no-index --no-build-isolation -e . && ${COMMIT}`,
    check: ". .venv/bin/activate && python -m pytest -q",
    answer: "src/demo/__init__.py",
  },
  Cargo: {
    files: {
      ".gitignore": "target/\n",
      "Cargo.toml": '[package]\nname = "demo"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nitoa = "=1.0.11"\n',
      "src/answer.rs": "pub const ANSWER: u32 = 42;\n",
      "src/main.rs": 'mod answer;\nfn main() { assert_eq!(itoa::Buffer::new().format(answer::ANSWER), "42"); }\n',
    },
    setup: `cargo fetch && ${COMMIT}`,
    check: "cargo run",
    answer: "src/answer.rs",
    cold: "Compiling",
  },
  Go: {
    files: {
      "go.mod": "module demo\ngo 1.19\nrequire golang.org/x/sync v0.7.0\n",
      "answer.go": "package main\nconst answer = 42\n",
      "main.go":
        'package main\nimport _ "golang.org/x/sync/errgroup"\nfunc main() { if answer != 42 { panic(answer) } }\n',
    },
    setup: `go mod tidy && ${COMMIT}`,
    check: "go run .",
    answer: "answer.go",
  },
  Maven: {
    files: {
      ".gitignore": "target/\n",
      "pom.xml": POM,
      "src/main/java/Answer.java": "public class Answer { static int get() { return 42; } }\n",
      "src/test/java/AnswerTest.java":
        "public class AnswerTest { public void testIt() { assert Answer.get() == 42 : Answer.get(); } }\n",
    },
    setup: COMMIT,
    check: "mvn -q -B test",
    answer: "src/main/java/Answer.java",
  },
  "LFS and another filter": {
    files: {
      ".gitattributes": "*.bin filter=lfs -text\n*.secret filter=rot13\n",
      "model.bin": "42\n",
      "old.bin": "old\n",
      "key.secret": "plain\n",
    },
    setup: `git lfs install --local && git config filter.rot13.required true &&
      for step in clean smudge; do git config filter.rot13.$step 'tr a-z n-za-m'; done && ${COMMIT}`,
    check: `${expects42("model.bin")} && ${IS_CLEAN} && rm old.bin key.secret && git checkout -q old.bin key.secret &&
      grep -x old old.bin && grep -x plain key.secret`,
    answer: "model.bin",
  },
  Husky: {
    files: { "answer.txt": "42\n", ".husky/pre-commit": `${expects42("answer.txt")}\n` },
    setup: `husky && ${COMMIT}`,
    check:
      "git commit --allow-empty -am next && echo x > new && git stash -u && git checkout -B topic && git stash drop",
    answer: "answer.txt",
  },
  submodules: {
    setup: `git init -q "$PWD-lib" && (cd "$PWD-lib" && echo 42 > answer.txt && ${COMMIT}) &&
      git -c protocol.file.allow=always submodule add -q "$PWD-lib" vendor/lib && ${COMMIT}`,
    check: `${expects42("vendor/lib/answer.txt")} && ${IS_CLEAN} &&
      git -C vendor/lib commit --allow-empty -m next && git submodule update --init && ${IS_CLEAN}`,
    answer: "vendor/lib/answer.txt",
  },
  "a sparse partial clone": {
    files: { "near/answer.txt": "42\n", "far/big.txt": "never fetched\n" },
    setup: `${COMMIT} && git clone -q --bare . "$PWD-origin" &&
      git -C "$PWD-origin" config uploadpack.allowFilter true && rm -rf .git near far &&
      git clone -q --filter=blob:none --sparse "file://$PWD-origin" . && git sparse-checkout set near`,
    check: `${expects42("near/answer.txt")} && ${IS_CLEAN} && test ! -e far &&
      git rev-list --objects --missing=print HEAD | grep '^?'`,
    answer: "near/answer.txt",
  },
};
