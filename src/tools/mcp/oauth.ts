// The tokens of remote servers. The library does discovery, registration, PKCE and refresh.
import { rmSync } from "node:fs";
import { join } from "node:path";
import type * as Mcp from "@modelcontextprotocol/client";
import { z } from "zod";
import { lazy } from "../../base/lazy.ts";
import { writePrivately } from "../../config/files.ts";
import { loadJson } from "../../config/json.ts";
import { type Fetch, withSignInLimits } from "../../config/network.ts";
import type { Sdk } from "./stdio.ts";

const signInSchema = lazy(() =>
  z.object({
    redirectUrl: z.string(),
    client: z.looseObject({ client_id: z.string() }).optional(),
    tokens: z.looseObject({ access_token: z.string(), token_type: z.string() }).optional(),
  }),
);
type SignIn = z.infer<ReturnType<typeof signInSchema>>;

/** By the whole URL, so that a server of the same name in another project is never sent these tokens. */
function pathOf(home: string, url: string): string {
  return join(home, "mcp-auth", `${Bun.SHA256.hash(url, "hex")}.json`);
}

/** A damaged file counts as none, since signing in again replaces it. */
export function loadSignIn(home: string, url: string): SignIn | undefined {
  return signInSchema().safeParse(loadJson(pathOf(home, url))?.fields).data;
}

/** Returns whether there was one. */
export function removeSignIn(home: string, url: string): boolean {
  const existed = loadSignIn(home, url) !== undefined;
  rmSync(pathOf(home, url), { force: true });
  return existed;
}

/** One sign-in or one refresh. Nothing is stored until it has brought tokens. */
export class OAuthFlow implements Mcp.OAuthClientProvider {
  authorizationUrl?: URL;
  /** The library would write to the daemon's log, which is for faults. A failed refresh is told as a need to sign in. */
  readonly sdkLogger = {};
  private verifier = "";
  private discovery?: Mcp.OAuthDiscoveryState;

  constructor(
    private readonly home: string,
    private readonly url: string,
    private readonly signIn: SignIn,
    private readonly nonce: string = crypto.randomUUID(),
  ) {}

  get redirectUrl() {
    return this.signIn.redirectUrl;
  }

  get clientMetadata(): Mcp.OAuthClientMetadata {
    return {
      client_name: "Coppice",
      redirect_uris: [this.redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    };
  }

  state = () => this.nonce;
  clientInformation = () => this.signIn.client;
  tokens = () => this.signIn.tokens;
  codeVerifier = () => this.verifier;
  discoveryState = () => this.discovery;

  saveClientInformation(client: Mcp.StoredOAuthClientInformation): void {
    this.signIn.client = client;
  }

  saveTokens(tokens: Mcp.StoredOAuthTokens): void {
    this.signIn.tokens = tokens;
    writePrivately(pathOf(this.home, this.url), JSON.stringify(this.signIn));
  }

  /** Keeps the library from trying a dead refresh token twice. */
  invalidateCredentials(): void {
    this.signIn.tokens = undefined;
  }

  saveCodeVerifier(verifier: string): void {
    this.verifier = verifier;
  }

  saveDiscoveryState(discovery: Mcp.OAuthDiscoveryState): void {
    this.discovery = discovery;
  }

  redirectToAuthorization(url: URL): void {
    this.authorizationUrl = url;
  }
}

/** Sends the stored token, and refreshes it when the server refuses it. It never starts a sign-in. */
export function storedAuth(sdk: Sdk, home: string, url: string, fetch: Fetch): Mcp.AuthProvider {
  const fetchFn = withSignInLimits(fetch);
  let refreshing: Promise<void> | undefined;
  async function refresh(response: Response): Promise<void> {
    const signIn = loadSignIn(home, url);
    if (!signIn) throw new sdk.UnauthorizedError();
    const { resourceMetadataUrl } = sdk.extractWWWAuthenticateParams(response);
    const result = await sdk.auth(new OAuthFlow(home, url, signIn), { serverUrl: url, resourceMetadataUrl, fetchFn });
    if (result !== "AUTHORIZED") throw new sdk.UnauthorizedError();
  }
  return {
    token: async () => loadSignIn(home, url)?.tokens?.access_token,
    // A refresh token may be good for one use, so calls that are refused together share a refresh.
    onUnauthorized({ response }) {
      refreshing ??= refresh(response).finally(() => {
        refreshing = undefined;
      });
      return refreshing;
    },
  };
}
