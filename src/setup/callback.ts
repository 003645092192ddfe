import type { Clock } from "../base/clock.ts";

const SIGN_IN_MINUTES_MAX = 10;

/** Listens on loopback for a browser that comes back from a sign-in page. */
export class Callback implements Disposable {
  /** The sign-in must send this, and only a request that brings it back counts. */
  readonly state = crypto.randomUUID();
  private readonly answer = Promise.withResolvers<URLSearchParams | undefined>();
  private readonly cancel: () => void;
  private readonly listener = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: (request): Response => {
      const { searchParams } = new URL(request.url);
      if (searchParams.get("state") !== this.state) return new Response("Not this sign-in.", { status: 400 });
      this.answer.resolve(searchParams);
      return new Response("You can close this page and go back to Coppice.");
    },
  });
  readonly origin = this.listener.url.origin;

  constructor(clock: Clock, signal: AbortSignal) {
    signal.addEventListener("abort", () => this.answer.resolve(undefined));
    this.cancel = clock.after(SIGN_IN_MINUTES_MAX * 60_000, () => this.answer.resolve(undefined));
  }

  /** The query that the browser brings. Throws if it brings no code, or does not come. */
  async received(): Promise<{ code: string; query: URLSearchParams }> {
    const query = await this.answer.promise;
    if (!query) throw new Error(`it was not finished within ${SIGN_IN_MINUTES_MAX} minutes`);
    const code = query.get("code");
    if (!code) throw new Error(query.get("error") ?? "no code came back");
    return { code, query };
  }

  [Symbol.dispose](): void {
    this.cancel();
    void this.listener.stop();
  }
}
