/** The addresses of the servers that test/run.ts has started. */
export function server(name: string): {
  url: string;
  tlsUrl: string;
  certificate: string;
} {
  const found = JSON.parse(process.env.TEST_SERVERS ?? '{}')[name];
  if (!found) throw new Error(`This test needs ${name}. Run it through \`npm test\`, which starts the servers.`);
  return found;
}
