import type { Env } from "../../base/env.ts";
import { type ConfigLookup, projectOf } from "../../config/lookup.ts";
import type { Settings } from "../../config/settings.ts";
import { isProviderKey } from "../../models/keys.ts";
import { digestOf } from "../store/blobs.ts";
import type { StoredEnv, Tables, Tx } from "../store/tables.ts";

const SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|COOKIE|_PWD|_PAT$|_DSN$|WEBHOOK/i;
const URL_WITH_USER = /:\/\/[^/\s@]+@/;
/** They describe the client's own shell, and would be wrong for a command. */
const OF_THE_SHELL = new Set(["PWD", "OLDPWD", "SHLVL", "_"]);

function keyVariablesOf({ providers }: Pick<Settings, "providers">): (name: string) => boolean {
  const named = new Set(Object.values(providers).map((provider) => provider.apiKeyEnv));
  return (name) => named.has(name) || isProviderKey(name);
}

/**
 * A tree runs in its client's environment. The store keeps the plain variables and a digest of each secret. Values of
 * secrets live only here, so after a restart a tree gets one back only from a client that has the very same value.
 */
export class Environments {
  private readonly secrets = new Map<string, string>();
  private joined = new WeakMap<StoredEnv, Env>();
  private readonly stripped = new WeakMap<Env, Env>();
  /** Called when a client brings a secret that was missing. */
  onSecret: (() => void) | undefined;
  private readonly missing = new Set<string>();

  constructor(
    private readonly home: string,
    private readonly tables: Tables,
  ) {}

  /** Takes from a client that has just connected whatever unfinished trees have lacked since the restart. */
  offer(env: Env): void {
    let found = false;
    for (const [name, value] of Object.entries(env)) {
      if (this.missing.size === 0) break;
      const digest = digestOf(`${name}=${value}`);
      if (this.missing.delete(digest)) {
        this.secrets.set(digest, value);
        found = true;
      }
    }
    if (found) this.changed();
  }

  /** Stores a client's environment and returns its blob. Secrets of the `earlier` one stay, unless it replaces them. */
  store(tx: Tx, env: Env, settings: Pick<Settings, "providers">, earlier?: string): string {
    const isKey = keyVariablesOf(settings);
    const plain: Record<string, string> = {};
    const secrets = { ...(earlier && tx.envs.get(earlier).secrets) };
    for (const [name, value] of Object.entries(env)) {
      if (isKey(name) || SECRET_NAME.test(name) || URL_WITH_USER.test(value)) {
        secrets[name] = digestOf(`${name}=${value}`);
        this.secrets.set(secrets[name], value);
      } else if (!OF_THE_SHELL.has(name)) plain[name] = value;
    }
    this.changed();
    return tx.envs.put({ plain, secrets });
  }

  lookupAt(folder: string, env: Env): ConfigLookup {
    return { home: this.home, folder, env, trustedHash: this.tables.trust.hashOf(projectOf(folder)) };
  }

  lookupOf(rootId: string): ConfigLookup {
    return this.lookupAt(this.tables.trees.get(rootId).folder, this.envOf(rootId));
  }

  /** Provider keys included. */
  envOf(rootId: string): Env {
    return this.load(this.tables.trees.get(rootId).env);
  }

  /** What `store` stored, less the secrets that no client has brought since a restart. */
  load(blob: string): Env {
    return this.joined.getOrInsertComputed(this.tables.envs.get(blob), ({ plain, secrets }) => {
      const env = { ...plain };
      for (const [name, digest] of Object.entries(secrets)) {
        const value = this.secrets.get(digest);
        if (value === undefined) this.missing.add(digest);
        else env[name] = value;
      }
      return env;
    });
  }

  /** For the programs that a tree starts: without provider keys. */
  commandEnvOf(rootId: string, settings: Pick<Settings, "providers">): Env {
    return this.stripped.getOrInsertComputed(this.envOf(rootId), (env) => {
      const isKey = keyVariablesOf(settings);
      return Object.fromEntries(Object.entries(env).filter(([name]) => !isKey(name)));
    });
  }

  /** The provider keys that the tree had before the restart, and no client has brought since. */
  lackedKeys(rootId: string, settings: Pick<Settings, "providers">): string[] {
    const env = this.envOf(rootId);
    return Object.keys(this.storedOf(rootId).secrets).filter(
      (name) => !(name in env) && keyVariablesOf(settings)(name),
    );
  }

  private storedOf(rootId: string): StoredEnv {
    return this.tables.envs.get(this.tables.trees.get(rootId).env);
  }

  private changed(): void {
    this.joined = new WeakMap();
    this.onSecret?.();
  }
}
