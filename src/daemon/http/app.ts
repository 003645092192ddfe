import type { Server } from "bun";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { secureHeaders } from "hono/secure-headers";
import { streamSSE } from "hono/streaming";
import { Refusal } from "../../base/refusal.ts";
import { LINE_CHARS_MAX, tooLarge } from "../../base/wire.ts";
import { wireErrorOf } from "../dispatch.ts";
import { type Assets, loadAssets } from "./assets.ts";
import { type Backend, checkToken, isStream, parseJson, proofFor, serveCall } from "./calls.ts";
import { describeApi } from "./openapi.ts";
import { StreamSocket } from "./socket.ts";

type Served = { Bindings: Server<StreamSocket> };
export type App = Hono<Served>;

/** Any port, since a tunnel may change it. A name that someone else can point here is what must be kept out. */
const LOOPBACK = /^(127\.0\.0\.1|localhost)(:\d+)?$/i;

const NONE = ["'none'"];
const SELF = ["'self'"];

const headers = secureHeaders({
  strictTransportSecurity: false,
  xFrameOptions: "DENY",
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    connectSrc: SELF,
    imgSrc: [...SELF, "data:"],
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
  },
});

const ownOriginOnly: MiddlewareHandler = (c, next) => {
  const { host = "", origin } = c.req.header();
  if (!LOOPBACK.test(host) || (origin !== undefined && origin !== `http://${host}`)) {
    throw new Refusal("forbidden", "The hub answers only its own pages, at 127.0.0.1. Run `coppice web` for a link.");
  }
  c.header("Cache-Control", "no-store");
  return next();
};

const limited = bodyLimit({
  maxSize: LINE_CHARS_MAX,
  onError() {
    throw tooLarge();
  },
});

function statusOf(code: string) {
  if (code.startsWith("unknown_")) return 404;
  return ({ bad_input: 400, unauthorized: 401, forbidden: 403, too_large: 413, fault: 500 } as const)[code] ?? 409;
}

async function answer(backend: Backend, c: Context<Served>, name: string): Promise<Response> {
  const input = parseJson(await c.req.text());
  const { signal } = c.req.raw;
  // A wait or a stream may be silent for as long as agents work.
  c.env.timeout(c.req.raw, 0);
  if (!isStream(backend, name)) return c.json((await serveCall(backend, name, input, signal)) ?? null);
  return streamSSE(c, async (stream) => {
    const write = (data: unknown, event?: string) => stream.writeSSE({ event, data: JSON.stringify(data) });
    try {
      await write(await serveCall(backend, name, input, signal, write), "end");
    } catch (error) {
      if (!signal.aborted) await write(wireErrorOf(backend.services, name, error), "error");
    }
  });
}

/** The page and its files are the same for everyone. All that tells of the user's work is under /api, behind the token. */
export function createApp(backend: Backend): App {
  let assets: Promise<Assets> | undefined;
  const app = new Hono<Served>().use(headers, ownOriginOnly);

  app.get("/proof/:challenge", (c) => c.json(proofFor(backend, c.req.param("challenge"))));
  app.get("/api/:name", (c, next) => {
    const name = c.req.param("name");
    const isUpgraded = isStream(backend, name) && c.env.upgrade(c.req.raw, { data: new StreamSocket(backend, name) });
    return isUpgraded ? c.body(null) : next();
  });
  app.use("/api/*", (c, next) => {
    checkToken(backend, c.req.header("authorization")?.replace(/^Bearer +/i, ""));
    return next();
  });
  app.get("/api/openapi.json", (c) => c.json(describeApi(backend.api)));
  app.post("/api/:name", limited, (c) => answer(backend, c, c.req.param("name")));
  app.all("/api/*", () => {
    throw new Refusal("unknown_operation", "Call an operation with POST /api/NAME. /api/openapi.json lists them.");
  });
  app.get("*", async (c) => {
    assets ??= loadAssets();
    const name = /^\/assets\/(.*)/.exec(c.req.path)?.[1] ?? "index.html";
    const file = (await assets).get(name);
    return file ? c.body(await file.arrayBuffer(), 200, { "Content-Type": file.type }) : c.notFound();
  });

  return app.onError((thrown, c) => {
    if (c.req.raw.signal.aborted) return c.body(null);
    const error = wireErrorOf(backend.services, "serving the hub", thrown);
    return c.json({ error }, statusOf(error.code));
  });
}
