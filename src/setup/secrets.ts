// The secrets that a tree had before the daemon last left, and has not got back.
import { z } from "zod";
import * as field from "../core/operations/fields.ts";
import { operation } from "../core/operations/operation.ts";
import type { Tx } from "../core/store/tables.ts";
import { resolveAddress } from "../core/tree/addresses.ts";

const input = z.strictObject({ target: field.address.describe("Any agent of the tree") });

export const secrets = operation({
  summary: "Name the secret variables that a tree waits for. Their values are never given.",
  input,
  query: true,
  needs: ["environments"],
  run({ read, caller, environments }, { target }) {
    const { rootId } = resolveAddress(read, caller, target);
    return { root: rootId, missing: environments.missingSecretsOf(rootId) };
  },
});

export const renewSecrets = operation({
  summary: "Give a tree's missing secrets the values that this client has, and let it go on without the rest.",
  input,
  needs: ["environments"],
  run:
    ({ caller, environments }, { target }) =>
    (tx: Tx) => {
      const { rootId } = resolveAddress(tx, caller, target);
      return { root: rootId, ...environments.renew(tx, rootId, environments.missingSecretsOf(rootId), caller.env) };
    },
});
