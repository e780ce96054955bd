/** `Date` is ahead for as long as `read` runs, which must be synchronous. */
export function withClockAhead<T>(ms: number, read: () => T): T {
  const RealDate = Date;
  const now = (): number => RealDate.now() + ms;
  globalThis.Date = new Proxy(RealDate, {
    apply: () => String(new RealDate(now())),
    construct: (_, args, subclass) => Reflect.construct(RealDate, args.length > 0 ? args : [now()], subclass),
    get: (_, property) => (property === 'now' ? now : Reflect.get(RealDate, property)),
  });
  try {
    return read();
  } finally {
    globalThis.Date = RealDate;
  }
}
