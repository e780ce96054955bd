import { randomUUID } from 'node:crypto';
import type { Client } from './clients.js';
import type { Keys } from './keys.js';
import { READS } from './parking-reads.js';
import { WRITES } from './parking-writes.js';
import { CLOCK, Script } from './script.js';

// Stored format. An application's parked messages are in two hashes and a sorted set, none of which expires:
// - `messages` has each one's standing as JSON under its id, the id under its digest, and the counter `last`;
// - `contents` has `detail ID`, `envelope ID` and, in base64, `body ID`;
// - `index` has `group REASON CONSUMER IS_SCHEDULED ID`,
//   `lane LANE PLACE ID`, `record RECORD ID` and, for one that is scheduled and first in its lane,
//   `due CONSUMER INTERRUPTED DUE_AT ID`. Its numbers have 15 digits, so that they sort as text.

/**
 * Takes the keys `messages`, `contents`, `index`, `sightings` and a receipt, then a command's name and its JSON.
 * A command that writes leaves its reply in the receipt, so that one which the client sends again is done once.
 */
const PARKING = new Script(`${CLOCK}
local messages, contents, index, sightings, receipt = unpack(KEYS)
local call = redis.call

local function padded(number) return string.format('%015d', number) end

local function load(id)
  local text = id and call('HGET', messages, id)
  return text and cjson.decode(text) or nil
end

local function idsUnder(prefix, limit, after)
  local from = after and '(' .. prefix .. after or '[' .. prefix
  local ids = call('ZRANGEBYLEX', index, from, '(' .. prefix .. '~', 'LIMIT', 0, limit)
  for i, member in ipairs(ids) do ids[i] = string.match(member, '0*(%d+)$') end
  return ids
end

local function inLane(lane, limit) return idsUnder('lane ' .. lane .. ' ', limit) end
local function duePrefix(queue, isInterrupted) return 'due ' .. queue .. (isInterrupted and ' 1 ' or ' 0 ') end

${WRITES}

${READS}

local command, request = ARGV[1], cjson.decode(ARGV[2])
if reads[command] then return cjson.encode({ result = reads[command](request) }) end
local reply = call('GET', receipt)
if reply then return reply end
-- A server that is out of memory refuses only a script's first write, so this one comes before any that matters.
if command ~= 'decide' then call('SET', receipt, '', 'PX', ARGV[3]) end
reply = cjson.encode({ result = writes[command](request), receipt = receipt })
call('SET', receipt, reply, 'PX', ARGV[3])
return reply`);

/** Longer than we wait for any answer. */
export const RECEIPT_MS = 60_000;

export async function parkingCommand<T>(
  client: Client,
  keys: Keys,
  application: string,
  name: string,
  request: object,
): Promise<{ result: T; receipt: string }> {
  const names = ['messages', 'contents', 'index', 'sightings', `receipt:${randomUUID()}`];
  const args = [name, JSON.stringify(request), String(RECEIPT_MS)];
  return JSON.parse(
    await PARKING.runRepeatable(
      client,
      names.map((each) => keys.ofParked(application, each)),
      args,
    ),
  );
}
