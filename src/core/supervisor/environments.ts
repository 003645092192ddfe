import type { Env } from "../../base/env.ts";
import { Refusal } from "../../base/refusal.ts";
import { fingerprintOf } from "../../config/fingerprint.ts";
import { type ConfigLookup, projectOf } from "../../config/lookup.ts";
import { differsInEachShell, isSecret } from "../../config/secrets.ts";
import { isProviderKey } from "../../models/keys.ts";
import { namedKeyVariables, programEnv } from "../../models/program-env.ts";
import { digestOf } from "../store/blobs.ts";
import type { Tables, Tx } from "../store/tables.ts";

/** They describe the client's own shell, and would be wrong for a command. */
const OF_THE_SHELL = new Set(["PWD", "OLDPWD", "SHLVL", "_"]);

/** A stored environment, joined with the secrets that are known. */
interface Loaded {
  env: Env;
  /** The secrets that it needs, and that no client has brought since the daemon started. */
  missing: string[];
}

/**
 * A tree runs in its client's environment. The store keeps the plain variables and a fingerprint of each secret. Values
 * of secrets live only here, so after a restart a tree gets one back only from a client that has the very same value.
 */
export class Environments {
  /** The values that clients have had for each variable. Any may be the secret of a tree that is not yet loaded. */
  private readonly offered = new Map<string, Set<string>>();
  /** By blob. */
  private readonly loaded = new Map<string, Loaded>();
  /** By root and blob. */
  private readonly programEnvs = new Map<string, Env>();
  /** Called when a tree may have got a secret that it lacked, or may have ceased to need one. */
  onChange: (() => void) | undefined;

  constructor(
    private readonly home: string,
    private readonly tables: Tables,
  ) {}

  /** Takes in the variables of a client that has just connected. */
  offer(env: Env): void {
    let isNew = false;
    for (const [name, value] of Object.entries(env)) {
      if (OF_THE_SHELL.has(name)) continue;
      const values = this.offered.getOrInsertComputed(name, () => new Set());
      isNew ||= !values.has(value);
      values.add(value);
    }
    if (isNew) this.changed();
  }

  /** Stores a client's environment and returns its blob. Secrets of the `earlier` one stay, unless it replaces them. */
  store(tx: Tx, lookup: ConfigLookup, earlier?: string): string {
    const named = namedKeyVariables(lookup);
    const plain: Record<string, string> = {};
    const optional: Record<string, string> = {};
    const secrets = { ...(earlier && tx.envs.get(earlier).secrets) };
    for (const [name, value] of Object.entries(lookup.env)) {
      if (OF_THE_SHELL.has(name)) continue;
      delete secrets[name];
      const isKey = value !== "" && isProviderKey(name, named);
      if (!isKey && !isSecret(name, value)) plain[name] = value;
      else if (!isKey && differsInEachShell(name)) optional[name] = this.fingerprint(name, value);
      else secrets[name] = this.fingerprint(name, value);
    }
    this.offer(lookup.env);
    this.changed();
    return tx.envs.put({ plain, secrets, optional });
  }

  /** Gives these secrets of a tree the values that they have in `env`, and drops those that have none there. */
  renew(tx: Tx, rootId: string, names: string[], env: Env): { renewed: string[]; dropped: string[] } {
    const stored = tx.envs.get(tx.trees.get(rootId).env);
    const secrets = { ...stored.secrets };
    const renewed: string[] = [];
    const dropped: string[] = [];
    for (const name of names) {
      const value = env[name];
      if (value === undefined) delete secrets[name];
      else secrets[name] = this.fingerprint(name, value);
      (value === undefined ? dropped : renewed).push(name);
    }
    tx.trees.update(rootId, { env: tx.envs.put({ ...stored, secrets }) });
    this.offer(env);
    this.changed();
    return { renewed, dropped };
  }

  load(blob: string): Loaded {
    return this.loaded.getOrInsertComputed(blob, () => {
      const { plain, secrets, optional } = this.tables.envs.get(blob);
      const env = { ...plain };
      for (const [name, fingerprint] of Object.entries({ ...optional, ...secrets })) {
        const values = this.offered.get(name)?.values();
        const value = values?.find((each) => this.fingerprint(name, each) === fingerprint);
        if (value !== undefined) env[name] = value;
      }
      return { env, missing: Object.keys(secrets).filter((name) => !Object.hasOwn(env, name)) };
    });
  }

  lookupAt(folder: string, env: Env): ConfigLookup {
    return { home: this.home, folder, env, trustedHash: this.tables.trust.hashOf(projectOf(folder)) };
  }

  envWithKeysOf(rootId: string): Env {
    return this.load(this.tables.trees.get(rootId).env).env;
  }

  /** Its environment includes provider keys. */
  lookupOf(rootId: string): ConfigLookup {
    const { folder, env } = this.tables.trees.get(rootId);
    return this.lookupAt(folder, this.load(env).env);
  }

  /** For the programs that a tree starts. Outside a run, which waits for its secrets, call `requireSecrets` first. */
  programEnvOf(rootId: string): Env {
    const key = `${rootId} ${this.tables.trees.get(rootId).env}`;
    return this.programEnvs.getOrInsertComputed(key, () => programEnv(this.lookupOf(rootId)));
  }

  missingSecretsOf(rootId: string): string[] {
    return this.load(this.tables.trees.get(rootId).env).missing;
  }

  /** Those of the missing secrets that the tree's programs had, which are all but its provider keys. */
  missingForPrograms(rootId: string): string[] {
    const missing = this.missingSecretsOf(rootId);
    const named = missing.length > 0 ? namedKeyVariables(this.lookupOf(rootId)) : [];
    return missing.filter((name) => !isProviderKey(name, named));
  }

  /** Refuses to let `what` run without a secret that the tree's programs had. */
  requireSecrets(rootId: string, what: string): void {
    const missing = this.missingForPrograms(rootId);
    if (missing.length === 0) return;
    throw new Refusal(
      "secrets_lost",
      `${what} would run without ${missing.join(", ")}, which this tree had and Coppice does not store. Try again from ` +
        `a shell that has the same value. If it has changed or is gone, run \`coppice secrets ${rootId} --renew\` first.`,
    );
  }

  private fingerprint(name: string, value: string): string {
    return fingerprintOf(this.home, digestOf(`${name}=${value}`));
  }

  private changed(): void {
    this.loaded.clear();
    this.programEnvs.clear();
    this.onChange?.();
  }
}
