// The AWS client takes no `fetch`, so Bedrock alone does not go through transport.ts.

import type * as Pi from "@earendil-works/pi-ai";
import { proxyFor } from "../../config/network.ts";
import type { Exchange } from "../failure.ts";
import type { Model } from "../model.ts";
import { regionOf } from "./clouds.ts";

export const BEDROCK_API = "bedrock-converse-stream";

export function bedrockOptions(model: Model): Pi.SimpleStreamOptions {
  const { key, aws, headers, env } = model.secrets();
  const proxy = proxyFor(new URL(model.spec.baseUrl), env);
  return {
    apiKey: key,
    headers,
    identity: { userAgent: { custom: "coppice" } },
    // For any of these that is empty, pi-ai takes the daemon's own.
    env: {
      AWS_REGION: regionOf(env) ?? "",
      AWS_ACCESS_KEY_ID: aws?.accessKeyId ?? "",
      AWS_SECRET_ACCESS_KEY: aws?.secretAccessKey ?? "",
      AWS_SESSION_TOKEN: aws?.sessionToken ?? "",
      AWS_BEDROCK_FORCE_HTTP1: "1",
      ...(proxy ? { http_proxy: proxy, https_proxy: proxy, no_proxy: "," } : { no_proxy: "*" }),
    },
  };
}

/** What pi-ai noted of the response to a request that failed. A failure inside a stream has an id and no status. */
export function bedrockResponseOf({ diagnostics }: Pi.AssistantMessage): Exchange["response"] {
  const details = diagnostics?.find(({ type }) => type === "bedrock_response_failure")?.details;
  return details && { status: Number(details.status ?? 200), headers: new Headers() };
}
