import type { Oversight } from '../../core/oversight.js';
import type { Rehearsal } from '../../core/store.js';
import type { Client } from './clients.js';
import { type Keys, SHARDS } from './keys.js';
import { parkingCommand } from './parking-script.js';
import { Script } from './script.js';

/** Takes a shard's hash and sorted set, then the pattern of its records and the time. runs-script.ts has the formats. */
const ADVANCE = new Script(`local call, ms = redis.call, tonumber(ARGV[2])
local function nearer(time) return math.max(1, time - ms) end
for _, key in ipairs(call('KEYS', ARGV[1])) do
  local expiresAt = call('PEXPIRETIME', key)
  if expiresAt > 0 then call('PEXPIREAT', key, string.format('%d', nearer(expiresAt))) end
end
local fields = call('HGETALL', KEYS[1])
for at = 1, #fields, 2 do
  local head, leasedUntil, due, progress = string.match(fields[at + 1], '^(%S+ %d+) (%d+) (%S*) (.*)$')
  if head then
    if due ~= '' then
      call('ZREM', KEYS[2], due)
      due = string.gsub(due, ':(%d+):', function(dueAt) return string.format(':%014d:', nearer(dueAt)) end, 1)
      call('ZADD', KEYS[2], 0, due)
    end
    call('HSET', KEYS[1], fields[at], head .. string.format(' %d ', nearer(leasedUntil)) .. due .. ' ' .. progress)
  end
end
return ''`);

const ID_DIGITS = 32;

export function redisRehearsal(client: Client, keys: Keys, oversight: Oversight): Rehearsal {
  return {
    async advance(ms) {
      for (const shard of SHARDS) {
        const records = keys.in(shard, '').replace(/[*?[\]\\]/g, '\\$&') + '[0-9a-f]'.repeat(ID_DIGITS);
        await ADVANCE.run(client, [keys.in(shard, 'runs'), keys.in(shard, 'due')], [records, String(ms)]);
      }
      for (const application of await oversight.applications()) {
        await parkingCommand(client, keys, application, 'advance', { ms });
      }
    },
    // Guards need transactions.
    forgetPositions: async () => {},
  };
}
