// The daemon serves clients on different networks, so a request follows its tree's variables, not the daemon's.

import { readBounded } from "../base/bounded.ts";
import type { Env } from "../base/env.ts";
import { Refusal } from "../base/refusal.ts";
import { findFiles, loadText } from "./files.ts";

const VARIABLES = /^((https?|no|all)_proxy|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS)$/i;
const LOOPBACK = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/;
const SIGN_IN_BYTES_MAX = 1 << 20;
const SIGN_IN_MS_MAX = 30_000;

export type Fetch = (url: string | URL, init?: BunFetchRequestInit) => Promise<Response>;

/** The part of `env` that `fetchIn` reads. */
export function networkVariablesOf(env: Env): Env {
  return Object.fromEntries(Object.entries(env).filter(([name]) => VARIABLES.test(name)));
}

/** A `fetch` that follows the proxy and certificate variables of `env`. */
export function fetchIn(env: Env): Fetch {
  return async (url, init) => {
    const proxy = proxyFor(new URL(url), env);
    const isSecure = [url, proxy].some((each) => /^https:/i.test(String(each)));
    const ca = isSecure ? await authoritiesOf(env) : undefined;
    return fetch(url, {
      ...init,
      proxy: proxy ? { url: proxy, respectNoProxy: false } : false,
      ...(ca && { tls: { ca } }),
    });
  };
}

/** For the requests of a sign-in, whose answers are small, and which libraries read whole and wait for without end. */
export function withSignInLimits(fetch: Fetch): Fetch {
  return async (url, init) => {
    const signal = AbortSignal.any([AbortSignal.timeout(SIGN_IN_MS_MAX), ...(init?.signal ? [init.signal] : [])]);
    const response = await fetch(url, { ...init, signal });
    if (!response.body) return response;
    const { bytes, cut } = await readBounded(response.body, SIGN_IN_BYTES_MAX);
    if (cut) throw new Error(`${new URL(url).host} answered with more than ${SIGN_IN_BYTES_MAX >> 20} MiB`);
    const { status, statusText, headers } = response;
    return new Response(bytes.length > 0 ? bytes.toString() : null, { status, statusText, headers });
  };
}

/**
 * As curl chooses. The libraries for this all read the process's own variables. Bun cannot use a SOCKS proxy, and to go
 * around one would show the user's traffic to the network that they meant to avoid.
 */
export function proxyFor(url: URL, env: Env): string | undefined {
  const variable = (name: string) => env[name]?.trim() || env[name.toUpperCase()]?.trim();
  const ofScheme = `${url.protocol.slice(0, -1)}_proxy`;
  const proxy = variable(ofScheme) || variable("all_proxy");
  const exceptions = variable("no_proxy")?.toLowerCase() ?? "";
  if (!proxy || exceptions.split(/[\s,]+/).some((entry) => covers(entry, url))) return undefined;
  if (!proxy.includes("://")) return `http://${proxy}`;
  if (/^https?:/i.test(proxy)) return proxy;
  if (LOOPBACK.test(url.hostname)) return undefined;
  throw new Refusal(
    "bad_settings",
    `Coppice cannot use a SOCKS proxy. Set ${ofScheme} to an HTTP proxy, or add ${url.hostname} to no_proxy.`,
  );
}

/** Whether an entry of `no_proxy` names the URL's host: `*`, a domain with an optional port, an address or a range. */
function covers(entry: string, { hostname, port, protocol }: URL): boolean {
  const address = hostname.replace(/^\[|\]$/g, "");
  if (entry.includes("/")) return isInRange(address, entry);
  const names = [hostname, address, `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`];
  const domain = entry.replace(/^\*?\./, "");
  return entry === "*" || (domain !== "" && names.some((name) => name === domain || name.endsWith(`.${domain}`)));
}

function isInRange(address: string, range: string): boolean {
  // It takes milliseconds to load, and few lists have a range.
  const { BlockList, isIP }: typeof import("node:net") = require("node:net");
  const [, network = "", bits] = /^(.+)\/(\d+)$/.exec(range) ?? [];
  const [family, bitsMax] = isIP(network) === 6 ? (["ipv6", 128] as const) : (["ipv4", 32] as const);
  if (!isIP(network) || Number(bits) > bitsMax) return false;
  const list = new BlockList();
  list.addSubnet(network, Number(bits), family);
  return list.check(address, family);
}

/** The built-in authorities and those that the variables add, or undefined if they add none. */
async function authoritiesOf({ NODE_EXTRA_CA_CERTS, SSL_CERT_FILE, SSL_CERT_DIR }: Env): Promise<string[] | undefined> {
  const folders = SSL_CERT_DIR?.split(":").filter(Boolean) ?? [];
  const paths = [
    NODE_EXTRA_CA_CERTS,
    SSL_CERT_FILE,
    ...folders.flatMap((folder) => findFiles(folder, /\.(\d|pem|crt)$/, 0)),
  ];
  const added = paths
    .flatMap((path) => (path && loadText(path)?.text) || [])
    .filter((text) => text.includes("-----BEGIN"));
  if (added.length === 0) return undefined;
  return [...(await import("node:tls")).rootCertificates, ...new Set(added)];
}
