import { join } from "node:path";
import { fromIni } from "@aws-sdk/credential-provider-ini";
import type { Env } from "../../base/env.ts";
import { messageOf, Refusal } from "../../base/refusal.ts";
import { userHome } from "../../config/lookup.ts";
import type { Secrets } from "../provider-types.ts";

/** Each keeps its credentials until they expire. By profile and the state of its files. */
const profiles = new Map<string, ReturnType<typeof fromIni>>();

/** The tree's access keys, or those of its profile. The SDK's own search would look at the daemon's variables. */
export async function awsCredentials(env: Env, region: string): Promise<Secrets> {
  const { AWS_PROFILE: profile, AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey } = env;
  if (accessKeyId && secretAccessKey)
    return { aws: { accessKeyId, secretAccessKey, sessionToken: env.AWS_SESSION_TOKEN } };
  const filepath = env.AWS_SHARED_CREDENTIALS_FILE || join(userHome(env), ".aws/credentials");
  const configFilepath = env.AWS_CONFIG_FILE || join(userHome(env), ".aws/config");
  const options = { profile, filepath, configFilepath, ignoreCache: true, clientConfig: { region } };
  const name = JSON.stringify([options, Bun.file(filepath).lastModified, Bun.file(configFilepath).lastModified]);
  try {
    return { aws: await profiles.getOrInsertComputed(name, () => fromIni(options))() };
  } catch (error) {
    const next = "Check AWS_PROFILE, or run `aws sso login`.";
    throw new Refusal("no_credential", `The AWS profile ${profile} gave no credentials (${messageOf(error)}). ${next}`);
  }
}
