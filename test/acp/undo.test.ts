import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { moves, Stage } from "./stage.ts";

test.each([false, true])(
  "undo takes a worker's writes, and keeps what the user wrote meanwhile (unasked: %p)",
  async (unasked) => {
    const afterUserWrites = (path, move) => () => {
      stage.write(path, "mine");
      return move;
    };
    await using stage = new Stage(
      moves(
        afterUserWrites("first.txt", { run: "echo made.txt | xargs touch" }),
        { write: "a.txt", content: "a", unasked },
        { run: "echo b > b.txt", unasked },
        { run: "mkdir sub" },
        // Some workers' shells stay where an earlier command left them.
        { run: "echo c > c.txt", cwd: "sub" },
        // It is allowed only once the last command's changes are saved.
        { write: "d.txt", content: "d" },
        afterUserWrites("last.txt", { text: "Done." }),
      ),
    );
    await stage.run("Go", { type: "worker", auto: true });

    expect((await stage.json("undo")).files).toEqual(["a.txt", "b.txt", "d.txt", "made.txt", "sub/c.txt"]);
    expect(["first.txt", "last.txt"].map((path) => existsSync(join(stage.project, path)))).toEqual([true, true]);
  },
);
