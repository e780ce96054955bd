// Runs one file's checks in a process of its own, and prints a line of JSON for each.
const { checks } = await import(`./${process.argv[2]}.ts`);
for (const [name, check] of Object.entries(checks)) {
  const error = await check().then(
    () => null,
    (thrown) => String(thrown.stack).slice(0, 2000),
  );
  console.log(JSON.stringify({ name, error, peakMb: process.resourceUsage().maxRSS / 1024 }));
}
process.exit(0);
