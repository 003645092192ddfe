import { expect, test } from "bun:test";
import { nearNames } from "../../src/base/near.ts";

test.each(["fxi", "ifx", "fi", "fixx", "fux"])("%s is one slip from fix", (typed) => {
  expect(nearNames(typed, ["fix", "test"], 1)).toEqual(["fix"]);
});

test.each(["xif", "tmp", "xfi"])("%s is more than one slip from fix", (typed) => {
  expect(nearNames(typed, ["fix"], 1)).toEqual([]);
});
