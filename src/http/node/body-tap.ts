import type { IncomingMessage } from 'node:http';
import { Refusal, requestTooLarge } from '../problems.js';
import { joined } from '../reply.js';

/**
 * Copies a request's body as the HTTP parser hands it over. The stream itself is left as it was, so that any body
 * parser can read it later, or meanwhile.
 */
export class BodyTap {
  readonly #request: IncomingMessage;
  readonly #mostBytes: number;
  #chunks: Buffer[] = [];
  #bytes = 0;
  #isComplete: boolean;
  #onProgress: (() => void) | undefined;

  /** Nothing if some of the body has been read already. */
  static on(request: IncomingMessage, mostBytes: number): BodyTap | undefined {
    return request.readableDidRead || request.readableEnded ? undefined : new BodyTap(request, mostBytes);
  }

  private constructor(request: IncomingMessage, mostBytes: number) {
    this.#request = request;
    this.#mostBytes = mostBytes;
    this.#isComplete = request.complete === true && request.httpVersionMajor === 1;
    const early: Buffer | string | null = request.readableLength > 0 ? request.read() : null;
    if (early !== null) {
      request.unshift(early, request.readableEncoding ?? undefined);
      this.#add(early, request.readableEncoding ?? undefined);
    }
    if (this.#isComplete) return;
    const { push } = request;
    request.push = (chunk: Buffer | string | null, encoding?: BufferEncoding): boolean => {
      if (chunk === null) this.#isComplete = true;
      else this.#add(chunk, encoding);
      const hasRoom = push.call(request, chunk, encoding);
      this.#onProgress?.();
      // While we wait nobody reads, so the stream has to take all of it.
      return hasRoom || this.#onProgress !== undefined;
    };
  }

  #add(chunk: Buffer | string, encoding: BufferEncoding | undefined): void {
    const bytes = typeof chunk === 'string' ? Buffer.from(chunk, encoding) : chunk;
    this.#bytes += bytes.byteLength;
    if (this.#bytes > this.#mostBytes) this.#chunks = [];
    else this.#chunks.push(bytes);
  }

  async all(): Promise<Buffer> {
    const request = this.#request;
    const isTooLarge = (): boolean =>
      Math.max(this.#bytes, Number(request.headers['content-length'] ?? 0)) > this.#mostBytes;
    if (!this.#isComplete && !isTooLarge() && !request.destroyed) {
      await new Promise<void>((resolve) => {
        const stop = (): void => {
          this.#onProgress = undefined;
          request.off('close', stop);
          resolve();
        };
        this.#onProgress = () => (this.#isComplete || isTooLarge()) && stop();
        request.on('close', stop);
        // Starts the source, or starts it again if a full buffer has stopped it.
        request._read(this.#mostBytes);
      });
    }
    if (isTooLarge()) {
      request.resume();
      throw requestTooLarge(this.#mostBytes);
    }
    const isLost = request.destroyed && !request.readableEnded;
    if (!this.#isComplete || isLost) throw new Refusal('unavailable', 'Its body was cut off.');
    return joined(this.#chunks);
  }
}
