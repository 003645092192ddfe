import { expect, test } from "bun:test";
import { Thread } from "../../src/base/thread.ts";

test("a thread that ends fails its call and later ones, and leaves none waiting", async () => {
  using thread = new Thread("test/processes/fixtures/exiting-thread.ts");
  expect(await thread.call("echo")).toBe("echo");
  await expect(thread.call("exit")).rejects.toThrow("ended");
  await expect(thread.call("echo")).rejects.toThrow("ended");
});

test("a thread that cannot start fails its call with the cause", async () => {
  using thread = new Thread("test/processes/fixtures/missing.ts");
  await expect(thread.call("echo")).rejects.toThrow("entry point");
});
