import type { z } from "zod";
import { readBounded } from "../base/bounded.ts";
import { isDeeperThan } from "../base/nesting.ts";
import { messageOf, Refusal } from "../base/refusal.ts";
import { oneLine } from "../base/text.ts";

export interface Address {
  url: string;
  password?: string;
  /** For a server started with `OPENCODE_SERVER_USERNAME`. */
  username?: string;
}

type Query = Record<string, string | number | undefined>;

const BODY_MB_MAX = 32;
const NESTING_MAX = 200;

/** The requests of one operation, which share one deadline. */
export class Http {
  readonly base: string;
  private readonly headers: Record<string, string> = { accept: "application/json" };
  private readonly deadline: AbortSignal;

  constructor(
    { url, password, username }: Address,
    private readonly timeoutMs: number,
  ) {
    this.base = baseOf(url);
    this.deadline = AbortSignal.timeout(timeoutMs);
    if (password)
      this.headers.authorization = `Basic ${Buffer.from(`${username || "opencode"}:${password}`).toBase64()}`;
  }

  /** Refuses with `opencode_bad_answer` when only this answer is at fault, and with other codes when the server is. */
  async get<T>(shape: z.ZodType<T>, path: string, query: Query = {}): Promise<T> {
    return (await this.exchange(shape, path, query)).body;
  }

  /** As `get`, with the answer's headers. */
  async exchange<T>(shape: z.ZodType<T>, path: string, query: Query): Promise<{ body: T; headers: Headers }> {
    const { text, headers } = await this.send("GET", path, query);
    try {
      const given: unknown = JSON.parse(text);
      if (isDeeperThan(NESTING_MAX, given)) throw new RangeError();
      return { body: shape.parse(given), headers };
    } catch {
      throw this.badAnswer(path, "something that Coppice does not understand");
    }
  }

  async post(path: string, query: Query = {}): Promise<string> {
    return (await this.send("POST", path, query)).text;
  }

  private async send(method: string, path: string, query: Query): Promise<{ text: string; headers: Headers }> {
    const url = new URL(this.base + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, `${value}`);
    // A proxy cannot reach our loopback, and would see the password.
    const proxy = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1?\])$/.test(url.hostname) ? false : undefined;
    try {
      // A redirect is never followed: it would let the server aim our requests at another.
      const response = await fetch(url, {
        method,
        headers: this.headers,
        redirect: "manual",
        signal: this.deadline,
        proxy,
      });
      if (response.ok) return { text: await this.read(response, path), headers: response.headers };
      await response.body?.cancel();
      throw response.status === 401 ? this.unauthorized() : this.badAnswer(path, `HTTP ${response.status}`);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      const cause = this.deadline.aborted ? `no answer within ${this.timeoutMs / 1000} s` : oneLine(messageOf(error));
      const next = "Check the URL, and that `opencode serve` is running.";
      throw new Refusal("opencode_unreachable", `Cannot reach OpenCode at ${this.base} (${cause}). ${next}`);
    }
  }

  private async read(response: Response, path: string): Promise<string> {
    const { bytes, cut } = await readBounded(response.body ?? new Blob().stream(), BODY_MB_MAX * 2 ** 20);
    if (cut) throw this.badAnswer(path, `more than ${BODY_MB_MAX} MB`);
    return bytes.toString();
  }

  private unauthorized(): Refusal {
    const cause = this.headers.authorization ? "refused the password" : "needs a password";
    const next = "Set OPENCODE_SERVER_PASSWORD to the one that it was started with, or that it printed.";
    return new Refusal("opencode_password", `The server at ${this.base} ${cause}. ${next}`);
  }

  private badAnswer(path: string, what: string): Refusal {
    return new Refusal("opencode_bad_answer", `${this.base} answered ${path} with ${what}. Check the server's log.`);
  }
}

/** The server's URL without a closing slash. A bare `host:port` means HTTP. */
export function baseOf(typed: string): string {
  const text = typed.trim();
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  // Neither message repeats the URL, which may hold a password.
  if (!url || !["http:", "https:"].includes(url.protocol)) {
    throw new Refusal("opencode_url", "That is not an HTTP URL. Give the server's, such as http://127.0.0.1:4096.");
  }
  if (url.username || url.password) {
    throw new Refusal("opencode_url", "The URL holds a login. Take it out, and set OPENCODE_SERVER_PASSWORD.");
  }
  return url.origin + url.pathname.replace(/\/$/, "");
}
