import { expect, test } from "bun:test";
import { has } from "../support/needs.ts";
import { call, LAUNCHER, parts, Scene, until } from "../support/scene.ts";
import { bash, doing, resultsOf, waiting } from "./support.ts";

/** `coppice ARGS` in a tmux server of its own. */
function terminal(scene, ...args) {
  const tmux = (...words) =>
    Bun.spawnSync(["tmux", "-S", `${scene.top}/tmux`, "-f", "/dev/null", ...words], {
      cwd: scene.project,
      env: scene.env,
    }).stdout.toString();
  tmux("new", "-d", "-x", "100", "-y", "60", "sh", "-c", '"$@"; echo "exit $?"; read _', "sh", LAUNCHER, ...args);
  return {
    shows: (pattern) => until(() => pattern.exec(tmux("capture-pane", "-pJ").trimEnd())?.input),
    type: (line) => tmux("send-keys", line, "Enter"),
    [Symbol.dispose]: () => tmux("kill-server"),
  };
}

test.if(has("tmux"))("`run` puts a child's requests to the person, and lets go of one answered elsewhere", async () => {
  const question = call("question", { question: "Which colour?", options: ["red", "green"] });
  const CHILD = doing(...["one", "two", "two", "three", "four"].map((word) => bash(`echo ${word}`)), question);
  const ROOT = [{ calls: [call("agent", { task: "CHILD", name: "helper" })] }, { text: "All done." }];
  await using scene = new Scene(parts({ ROOT, CHILD }), { settings: { permission: { bash: "ask" } } });
  using screen = terminal(scene, "run", "ROOT");
  const asked = (word) => screen.shows(new RegExp(`helper.*\\n.*\\n +echo ${word}\\n.*Allow\\?.*:$`));

  await asked("one");
  screen.type("y");
  await asked("two");
  screen.type("a");
  await asked("three");
  screen.type("no, too many");
  await asked("four");
  await scene.coppice("answer", (await waiting(scene))[0].id, "once");
  await screen.shows(/2\. green\n +Answer:$/);
  screen.type("2");

  const end = await screen.shows(/exit 0$/);
  expect(end).toMatch(/answered elsewhere.*All done/s);
  const refused = expect.stringContaining("The user said: too many");
  expect(resultsOf(scene, "CHILD")).toEqual(["one", "two", "two", refused, "four", "The user answered: green"]);
});
