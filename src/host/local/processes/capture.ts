/** Keeps the start and the end of a stream of any length. */
export class Capture {
  private readonly head: Uint8Array[] = [];
  private tail: Uint8Array[] = [];
  private headBytes = 0;
  private tailBytes = 0;
  private totalBytes = 0;

  /** Keeps `sideBytes` of each end. */
  constructor(private readonly sideBytes: number) {}

  add(chunk: Uint8Array): void {
    this.totalBytes += chunk.length;
    const forHead = Math.min(chunk.length, this.sideBytes - this.headBytes);
    if (forHead > 0) this.head.push(chunk.slice(0, forHead));
    this.headBytes += forHead;
    if (forHead === chunk.length) return;
    this.tail.push(chunk.slice(forHead));
    this.tailBytes += chunk.length - forHead;
    if (this.tailBytes > 2 * this.sideBytes) {
      this.tail = [this.lastBytes()];
      this.tailBytes = this.sideBytes;
    }
  }

  text(): string {
    const tail = this.lastBytes();
    const cutBytes = this.totalBytes - this.headBytes - tail.length;
    const cut = cutBytes > 0 ? `\n[${cutBytes} bytes cut here. To see them, redirect the output to a file.]\n` : "";
    return Buffer.concat([...this.head, Buffer.from(cut), tail]).toString();
  }

  private lastBytes(): Uint8Array {
    return Buffer.concat(this.tail).subarray(-this.sideBytes);
  }
}
