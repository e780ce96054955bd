import { type Digest, digest } from '../../core/digest.js';
import { COUNTED, type CountedSpan, type Counts, type Oversight, SPANS } from '../../core/oversight.js';
import type { Client } from './clients.js';
import type { Inspector } from './inspector.js';
import { type Keys, shardOf } from './keys.js';
import { toRecord } from './runs.js';
import { CLOCK, Script } from './script.js';

// Stored format. The first shard has the set `applications`, and a hash of counts for each application and length of
// span. Its fields `SLOT OPERATION` hold `STARTS_AT` and the counts, and slots are used again in turn.

/** Takes the set and the hashes, then the application, each hash's `MS KEPT`, and each operation with its counts. */
const COUNT = new Script(`${CLOCK}
redis.call('SADD', KEYS[1], ARGV[1])
for span = 2, #KEYS do
  local ms, kept = string.match(ARGV[span], '(%d+) (%d+)')
  local number = ms == '0' and 0 or math.floor(now / ms)
  for at = #KEYS + 1, #ARGV, 2 do
    local field, sums = number % kept .. ' ' .. ARGV[at], {}
    for sum in string.gmatch(redis.call('HGET', KEYS[span], field) or '', '%d+') do table.insert(sums, tonumber(sum)) end
    if sums[1] ~= number * ms then sums = {} end
    local line = { string.format('%d', number * ms) }
    for more in string.gmatch(ARGV[at + 1], '%d+') do table.insert(line, string.format('%d', (sums[#line + 1] or 0) + more)) end
    redis.call('HSET', KEYS[span], field, table.concat(line, ' '))
  end
end
return ''`);

// Names hold no line break.
const COUNTED_SPANS = new Script(`${CLOCK}
return table.concat(redis.call('HGETALL', KEYS[1]), '\\n') .. string.format('\\n%d', now)`);
const APPLICATIONS = new Script(`return table.concat(redis.call('SMEMBERS', KEYS[1]), '\\n')`);

const READ_RECORD = new Script(
  `return string.format('%d ', redis.call('PEXPIRETIME', KEYS[1])) .. (redis.call('GET', KEYS[1]) or '')`,
);
/** Only the record that was read: a client may send this again, after a copy has run. */
const FORGET_RECORD =
  new Script(`if string.find(redis.call('GET', KEYS[1]) or '', ARGV[1] .. ' ', 1, true) == 1 then redis.call('DEL', KEYS[1]) end
return ''`);

export function redisOversight(client: Client, keys: Keys, inspector: Inspector): Oversight {
  const applications = keys.in(0, 'applications');
  const countsOf = (application: string, spanMs: number): string =>
    keys.in(0, `counts:${digest(application)}:${spanMs}`);
  const keyOf = (id: Digest): string[] => [keys.in(shardOf(id), id)];

  const readRecord: Oversight['readRecord'] = async (id) => {
    const text = await READ_RECORD.runRepeatable(client, keyOf(id), []);
    const [expiresAt, record] = [Number.parseInt(text, 10), text.slice(text.indexOf(' ') + 1)];
    if (!record) return undefined;
    const { result } = toRecord(record);
    return { createdAt: Number.parseInt(record, 10), expiresAt: expiresAt < 0 ? undefined : expiresAt, result };
  };

  const oversight: Oversight = {
    register: (application) => oversight.count(application, new Map()),

    applications: async () =>
      (await APPLICATIONS.runRepeatable(client, [applications], [])).split('\n').filter(Boolean),

    async count(application, byOperation) {
      const spans = Object.values(SPANS);
      await COUNT.runRepeatable(
        client,
        [applications, ...spans.map(({ ms }) => countsOf(application, ms))],
        [
          application,
          ...spans.map(({ ms, kept }) => `${ms} ${kept}`),
          ...[...byOperation].flatMap(([operation, counts]) => [
            operation,
            COUNTED.map((name) => counts[name]).join(' '),
          ]),
        ],
      );
    },

    async counted(application, span) {
      const lines = (await COUNTED_SPANS.runRepeatable(client, [countsOf(application, SPANS[span].ms)], [])).split(
        '\n',
      );
      const now = Number(lines.pop());
      const spans: CountedSpan[] = [];
      for (let at = 1; at < lines.length; at += 2) {
        const [startsAt = 0, ...sums] = String(lines[at]).split(' ').map(Number);
        const counts = Object.fromEntries(COUNTED.map((name, index) => [name, sums[index]])) as Counts;
        spans.push({ operation: String(lines[at - 1]).replace(/^\d+ /, ''), startsAt, ...counts });
      }
      return { now, spans };
    },

    readRecord,

    async forgetRecord(id) {
      const record = await readRecord(id);
      if (record) await FORGET_RECORD.runRepeatable(client, keyOf(id), [String(record.createdAt)]);
      return record !== undefined;
    },

    // Records go by their TTL.
    isCleanupBehind: async () => false,

    weakSettings: () => inspector.weakSettings(),
  };
  return oversight;
}
