import { expect, test } from "bun:test";
import { truncateSync } from "node:fs";
import { readImage } from "../../src/base/image.ts";
import { read } from "../../src/tools/read.ts";
import { PNG, refusal, workbench } from "./workbench.ts";

test("lines are numbered, and a BOM and CRLF do not show", async () => {
  using bench = workbench({ a: "\ufeffone\r\n\r\nthree\r\n", empty: "" });
  expect(await bench.text(read, { path: "a" })).toBe("1\tone\n2\t\n3\tthree");
  expect(await bench.text(read, { path: "a", offset: 2, limit: 1 })).toBe("2\t\n[More follows. Go on with offset=3.]");
  expect(await bench.text(read, { path: "a", offset: 3, limit: 1 })).toBe("3\tthree");
  expect(await bench.text(read, { path: "empty" })).toBe("[Empty.]");
  expect((await refusal(bench.run(read, { path: "a", offset: 4 }))).message).toContain("3 lines");
  expect((await refusal(bench.run(read, { path: "a", column: 9 }))).message).toContain("offset=2");
});

test("following the notes gives every character once, in bounded pages", async () => {
  const short = Array.from({ length: 9000 }, (_, n) => `é ${n}`);
  const lines = [...short, `x${"😀".repeat(60_000)}`, "y".repeat(24_000), "z".repeat(24_001), "", "end"];
  using bench = workbench({ a: lines.join("\r\n") });
  const seen = [];
  for (let place = {}; place; ) {
    const text = await bench.text(read, { path: "a", ...place });
    expect(text.length).toBeLessThan(24_200);
    for (const [, number, part] of text.matchAll(/^(\d+)\t(.*)$/gm)) seen[number - 1] = (seen[number - 1] ?? "") + part;
    const next = /Go on with offset=(\d+)(?: column=(\d+))?/.exec(text);
    place = next && { offset: Number(next[1]), column: Number(next[2] ?? 1) };
  }
  expect(seen).toEqual(lines);
});

test("the start of a file larger than memory can be read", async () => {
  using bench = workbench({ huge: "line\n".repeat(20_000) });
  truncateSync(bench.path("huge"), 200e9);
  expect(await bench.text(read, { path: "huge", limit: 1 })).toStartWith("1\tline\n[More");
});

test("a folder is listed, and a miss names what is near", async () => {
  using bench = workbench({ "src/parser.ts": "", "src/util/x": "" });
  expect(await bench.text(read, { path: "src" })).toBe("1\tparser.ts\n2\tutil/");
  expect((await refusal(bench.run(read, { path: "src/Parser.js" }))).message).toEndWith("Near names: src/parser.ts");
  expect((await refusal(bench.run(read, { path: "src/utils/x" }))).message).toEndWith("Near names: src/util");
});

test("binaries, pipes and bad paths are refused", async () => {
  using bench = workbench({ binary: "a\0b" });
  bench.sh("mkfifo pipe; ln -s loop loop; ln -s gone broken");
  const codes = { binary: "binary_file", pipe: "not_a_file", loop: "file_error", "binary/x": "file_error" };
  for (const [path, code] of Object.entries(codes)) expect((await refusal(bench.run(read, { path }))).code).toBe(code);
  expect((await refusal(bench.run(read, { path: "broken" }))).message).toContain("broken symlink");
});

test("an image is known by its content, scaled down if large, and refused if damaged", async () => {
  const large = await new Bun.Image(PNG).resize(4000, 100).png().bytes();
  using bench = workbench({ small: PNG, large, damaged: PNG.subarray(0, 45), "text.png": "hello" });
  const { images } = await bench.run(read, { path: "small" });
  expect(images).toEqual([{ mediaType: "image/png", base64: PNG.toBase64() }]);
  const scaled = Buffer.from((await readImage(bench.path("large"))).base64, "base64");
  expect(await new Bun.Image(scaled).metadata()).toMatchObject({ width: 2000, height: 50 });
  expect(await readImage(bench.path("text.png"))).toBeUndefined();
  expect((await refusal(bench.run(read, { path: "damaged" }))).code).toBe("image_unreadable");
});
