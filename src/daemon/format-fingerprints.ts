// A step of the migration to format 2. Format 1 kept the bare SHA-256 of each secret, and of trusted settings.
import type { Database } from "bun:sqlite";
import { dirname } from "node:path";
import { fingerprintOf } from "../config/fingerprint.ts";
import { differsInEachShell, isSecretName } from "../config/secrets.ts";
import { digestOf } from "../core/store/blobs.ts";
import type { StoredEnv } from "../core/store/tables.ts";

/** Format 1 took every variable with such a name for a secret, GIT_AUTHOR_EMAIL and SSH_AUTH_SOCK among them. */
const FORMAT_1_SECRET_NAME = /KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|COOKIE|_PWD|_PAT$|_DSN$|WEBHOOK/i;

export function saltFingerprints(db: Database): void {
  const home = dirname(db.filename);
  const envs = db.query<{ digest: string; json: string }, []>(
    `SELECT digest, json FROM blobs WHERE json LIKE '{"plain":%'`,
  );
  const renamed = new Map<string, string>();
  for (const old of envs.all()) {
    const json = JSON.stringify(salted(home, JSON.parse(old.json)));
    // The blob's old name is a hash of the bare hashes, so it must go too.
    const digest = digestOf(json);
    db.run("DELETE FROM blobs WHERE digest = ?", [old.digest]);
    db.run("INSERT OR IGNORE INTO blobs (digest, json) VALUES (?, ?)", [digest, json]);
    db.run("UPDATE hub SET env = replace(env, ?1, ?2), opencode = replace(opencode, ?1, ?2)", [old.digest, digest]);
    renamed.set(old.digest, digest);
  }
  for (const { id, env } of db.query<{ id: string; env: string }, []>("SELECT id, env FROM trees").all()) {
    db.run("UPDATE trees SET env = ? WHERE id = ?", [renamed.get(env) ?? env, id]);
  }
  for (const { project, hash } of db.query<{ project: string; hash: string }, []>("SELECT * FROM trust").all()) {
    db.run("UPDATE trust SET hash = ? WHERE project = ?", [fingerprintOf(home, hash), project]);
  }
}

function salted(home: string, old: StoredEnv): StoredEnv {
  const secrets: Record<string, string> = {};
  const optional: Record<string, string> = {};
  for (const [name, digest] of Object.entries(old.secrets)) {
    (isNeeded(name) ? secrets : optional)[name] = fingerprintOf(home, digest);
  }
  return { plain: old.plain, secrets, optional };
}

/** The value is not known. If the name did not make it a secret, then it was a key or a URL with a login. */
function isNeeded(name: string): boolean {
  if (differsInEachShell(name)) return false;
  return isSecretName(name) || !FORMAT_1_SECRET_NAME.test(name) || /_UR[LI]$/i.test(name);
}
