export interface Server {
  readonly url: string;
  /** Without a clean shutdown. */
  crash(): Promise<void>;
  /** Again, on the same data and port. */
  start(): Promise<void>;
  stop(): Promise<void>;
}
