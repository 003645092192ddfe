// Bounds what one response may cost in time and memory, whatever the server sends.

import type { AssistantMessageEvent } from "@earendil-works/pi-ai";
import type { Clock } from "../base/clock.ts";
import type { Failure } from "./request.ts";

/** Each is well above what the longest output limit of any model allows. */
const REPLY_CHARS_MAX = 4_000_000;
const EVENTS_MAX = 1_000_000;
const PARTS_MAX = 2000;
/** Between two events. The Responses format ends by repeating the whole reply several times. */
const UNUSED_MB_MAX = 32;
/** Google's client takes time by the square of this. */
const GOOGLE_UNUSED_MB_MAX = 4;
const ERROR_BYTES_MAX = 64_000;

/** Its signal aborts with `outer`, or with a `failure` of its own. */
export class StreamGuard implements Disposable {
  private readonly controller = new AbortController();
  private readonly abort = () => this.controller.abort();
  readonly signal = this.controller.signal;
  failure?: Failure;
  /** The first bytes of the body. */
  firstBytes?: Uint8Array;
  private chars = 0;
  private events = 0;
  private bytesSinceEvent = 0;
  private lastEventAt: number;
  private cancel: () => void;

  constructor(
    private readonly clock: Clock,
    private readonly outer: AbortSignal,
    private readonly silenceMsMax: number,
  ) {
    this.lastEventAt = clock.awake();
    this.cancel = clock.after(silenceMsMax, () => this.checkSilence());
    if (outer.aborted) this.abort();
    outer.addEventListener("abort", this.abort);
  }

  /** The same response, with a body that ends early if it is too long. */
  limitBody(response: Response, api: string): Response {
    const unusedMbMax = api.startsWith("google-") ? GOOGLE_UNUSED_MB_MAX : UNUSED_MB_MAX;
    const transform = (bytes: Uint8Array, body: TransformStreamDefaultController<Uint8Array>) => {
      this.firstBytes ??= bytes;
      const room = (response.ok ? unusedMbMax * 1e6 : ERROR_BYTES_MAX) - this.bytesSinceEvent;
      this.bytesSinceEvent += bytes.length;
      if (bytes.length <= room) return body.enqueue(bytes);
      if (response.ok) this.refuse(`${unusedMbMax} MB with no part of a reply in them`);
      else body.enqueue(bytes.subarray(0, room));
      body.terminate();
    };
    return new Response(response.body?.pipeThrough(new TransformStream({ transform })), response);
  }

  /** Keep-alives make no event. */
  observe(event: AssistantMessageEvent): void {
    this.lastEventAt = this.clock.awake();
    this.bytesSinceEvent = 0;
    if ("delta" in event) this.chars += event.delta.length;
    if (this.chars > REPLY_CHARS_MAX) this.refuse(`a reply of over ${REPLY_CHARS_MAX / 1e6} million characters`);
    else if (++this.events > EVENTS_MAX) this.refuse(`a reply in over ${EVENTS_MAX / 1e6} million pieces`);
    else if ("contentIndex" in event && event.contentIndex >= PARTS_MAX) {
      this.refuse(`a reply of over ${PARTS_MAX} tool calls and texts`);
    }
  }

  [Symbol.dispose](): void {
    this.cancel();
    this.outer.removeEventListener("abort", this.abort);
  }

  private refuse(excess: string): void {
    this.end({ kind: "fatal", cause: `The server sent ${excess}, which was dropped. Check the server and its model.` });
  }

  private checkSilence(): void {
    const leftMs = this.lastEventAt + this.silenceMsMax - this.clock.awake();
    if (leftMs > 0) this.cancel = this.clock.after(leftMs, () => this.checkSilence());
    else {
      const cause = `The stream was silent for ${this.silenceMsMax / 1000} seconds, the provider's silenceSeconds`;
      this.end({ kind: "stalled", cause });
    }
  }

  private end(failure: Failure): void {
    this.failure ??= failure;
    this.abort();
  }
}
