// A module hook. The adapters for RabbitMQ and NATS connect by themselves, so for them alone it replaces one function
// of each library with one that returns `globalThis.standIns[library]`.

const REPLACED = { amqplib: 'connect', '@nats-io/transport-node': 'connect', '@nats-io/jetstream': 'jetstream' };

export async function resolve(library, context, next) {
  const real = await next(library, context);
  if (!Object.hasOwn(REPLACED, library) || !context.parentURL?.includes('/dist/brokers/')) return real;
  const source = `export * from ${JSON.stringify(real.url)};
    export const ${REPLACED[library]} = () => globalThis.standIns[${JSON.stringify(library)}];`;
  return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
}
