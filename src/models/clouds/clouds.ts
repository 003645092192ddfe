// Azure, Bedrock and Vertex have no one address, and may take a cloud's own credentials in place of a key.

import { join } from "node:path";
import type { Env } from "../../base/env.ts";
import { targetAt } from "../../base/files.ts";
import { userHome } from "../../config/lookup.ts";
import type { Provider } from "../provider-types.ts";

type Variable = (name: string) => string | undefined;
type Reach = (provider: Provider, variable: Variable) => Partial<Provider>;

/** A region, a resource or a project. Anything else could move the URL to another host. */
const NAME = /^[\w-]+$/;

const azure: Reach = ({ baseUrl, keyProblem }, variable) => {
  const resource = variable("AZURE_OPENAI_RESOURCE_NAME") ?? "";
  const named = NAME.test(resource) ? `https://${resource}.openai.azure.com` : undefined;
  const url = baseUrl ?? variable("AZURE_OPENAI_BASE_URL") ?? variable("AZURE_OPENAI_ENDPOINT") ?? named;
  if (!url) return { keyProblem: keyProblem ?? "Set AZURE_OPENAI_ENDPOINT to the address of your Azure resource." };
  // The portal shows the bare host, or the whole URL of an older, dated version of the API.
  return { baseUrl: url.replace(/^(https?:\/\/[^/?]+)(\/?$|\/openai\b.*)/i, "$1/openai/v1") };
};

const bedrock: Reach = ({ baseUrl, key, keyProblem, env }, variable) => {
  const region = regionOf(env) ?? "";
  const hasIdentity = Boolean(
    variable("AWS_PROFILE") ?? (variable("AWS_ACCESS_KEY_ID") && variable("AWS_SECRET_ACCESS_KEY")),
  );
  if (!key && (baseUrl || !hasIdentity))
    return { keyProblem: baseUrl ? keyProblem : `${keyProblem} AWS_PROFILE and AWS access keys work too.` };
  if (!NAME.test(region))
    return { keyProblem: "Set AWS_REGION to the region in which to call Bedrock, such as us-east-1." };
  return {
    baseUrl:
      baseUrl ?? variable("AWS_ENDPOINT_URL_BEDROCK_RUNTIME") ?? `https://bedrock-runtime.${region}.amazonaws.com`,
    ...(!key && ambient(async () => (await import("./aws.ts")).awsCredentials(env, region))),
  };
};

const vertex: Reach = ({ baseUrl, key, keyProblem, env }, variable) => {
  if (baseUrl) return {};
  const gateway = variable("GOOGLE_VERTEX_BASE_URL")?.replace(/(\/v1)?\/*$/, "");
  if (key) return { baseUrl: `${gateway ?? "https://aiplatform.googleapis.com"}/v1` };
  const folder = variable("CLOUDSDK_CONFIG") ?? join(userHome(env), ".config/gcloud");
  const path = variable("GOOGLE_APPLICATION_CREDENTIALS") ?? join(folder, "application_default_credentials.json");
  const project = variable("GOOGLE_CLOUD_PROJECT") ?? variable("ANTHROPIC_VERTEX_PROJECT_ID");
  const location = variable("GOOGLE_CLOUD_LOCATION") ?? variable("CLOUD_ML_REGION") ?? "global";
  if (!project || !targetAt(path)) {
    return {
      keyProblem: `${keyProblem} Or set GOOGLE_CLOUD_PROJECT, and run \`gcloud auth application-default login\`.`,
    };
  }
  if (!NAME.test(location))
    return { keyProblem: "Set GOOGLE_CLOUD_LOCATION to a location, such as global or us-east5." };
  return {
    baseUrl: `${gateway ?? `https://${vertexHostOf(location)}`}/v1/projects/${encodeURIComponent(project)}/locations/${location}`,
    ...ambient(async () => (await import("./google.ts")).googleCredentials(path, env)),
  };
};

const CLOUDS = new Map([
  ["azure", azure],
  ["amazon-bedrock", bedrock],
  ["google-vertex", vertex],
]);

/** Completes a cloud's provider from the cloud's own variables. Any other is given back as it is. */
export function withCloud(provider: Provider): Provider {
  const reach = provider.settings.api && provider.baseUrl ? undefined : CLOUDS.get(provider.id);
  return { ...provider, ...reach?.(provider, (name) => provider.env[name]?.trim() || undefined) };
}

export function regionOf(env: Env): string | undefined {
  return env.AWS_REGION?.trim() || env.AWS_DEFAULT_REGION?.trim();
}

function ambient(authorize: Provider["authorize"]): Partial<Provider> {
  return { authorize, isAmbient: true, keyProblem: undefined };
}

function vertexHostOf(location: string): string {
  if (location === "global") return "aiplatform.googleapis.com";
  return ["us", "eu"].includes(location)
    ? `aiplatform.${location}.rep.googleapis.com`
    : `${location}-aiplatform.googleapis.com`;
}
