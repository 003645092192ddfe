import { type AuthClient, GoogleAuth } from "google-auth-library";
import type { Env } from "../../base/env.ts";
import { messageOf, Refusal } from "../../base/refusal.ts";
import { loadJson } from "../../config/json.ts";
import { fetchIn, proxyFor, withSignInLimits } from "../../config/network.ts";
import type { Secrets } from "../provider-types.ts";

const SCOPE = "https://www.googleapis.com/auth/cloud-platform";
const TOKEN_URL = "https://oauth2.googleapis.com/token";

/** Each keeps its token until it expires. By the content of its file, and its proxy. */
const clients = new Map<string, AuthClient>();

/** A token from a file of application default credentials. The library's own search would use the daemon's variables. */
export async function googleCredentials(path: string, env: Env): Promise<Secrets> {
  const refusal = (cause: string) =>
    new Refusal("no_credential", `${path} gave no token (${cause}). Run \`gcloud auth application-default login\`.`);
  const { fields, problem } = loadJson(path) ?? { problem: "it is gone" };
  if (!fields || problem) throw refusal(problem ?? "it is empty");
  const oauth2TokenUrl = typeof fields.token_uri === "string" ? fields.token_uri : TOKEN_URL;
  let client: AuthClient | undefined;
  try {
    client = clients.getOrInsertComputed(JSON.stringify([fields, proxyFor(new URL(oauth2TokenUrl), env)]), () => {
      const auth = new GoogleAuth({ scopes: SCOPE });
      // A service account then signs its own token, and needs no request for it.
      auth.useJWTAccessWithScope = true;
      const transporterOptions = { fetchImplementation: withSignInLimits(fetchIn(env)) as typeof fetch };
      return auth.fromJSON(fields, { transporterOptions, endpoints: { oauth2TokenUrl } } as object);
    });
    return { headers: (await client.getRequestHeaders()).toJSON() as Record<string, string> };
  } catch (error) {
    const { status = 0 } = error as { status?: number };
    throw client && (status < 400 || status >= 500) ? error : refusal(messageOf(error));
  }
}
