import { CLOCK, Script } from './script.js';

// Stored format. A shard's runs are the fields of one hash, which never expires, as
// `STAMP STARTED_AT LEASED_UNTIL DUE PROGRESS`. DUE is empty, or the run's member in the shard's sorted set:
// `OPERATION:DUE_AT:ID`, with 14 digits for the time. The field `fence` counts the shard's writes.
// A record is a key of its own, `CREATED_AT FINGERPRINT RESULT`, with a TTL.

/**
 * Each argument has one shard's requests, a line each: a letter, the id, `EXPECTED LAPSED_AT STAMP MS REST_MS OPERATION`
 * and the progress or the record. Its keys are the shard's hash, its sorted set and each request's record.
 * The reply has the time, and a line for each request.
 */
export const ANSWER_RUNS = new Script(`${CLOCK}
local call, find, sub, match, format = redis.call, string.find, string.sub, string.match, string.format
local nowText = format('%d', now)
local replies, replyCount, keyAt = { nowText }, 1, 0
local leaseEnds = setmetatable({}, { __index = function(known, ms)
  known[ms] = format('%d', now + ms)
  return known[ms]
end })

for _, lines in ipairs(ARGV) do
  local runsKey, dueKey = KEYS[keyAt + 1], KEYS[keyAt + 2]
  keyAt = keyAt + 2
  local ids, starts, count, at = {}, {}, 0, 1
  while at <= #lines do
    count = count + 1
    starts[count], ids[count] = at, sub(lines, at + 1, at + 32)
    at = find(lines, '\\n', at, true) + 1
  end
  starts[count + 1] = at
  local runs = call('HMGET', runsKey, 'fence', unpack(ids))
  local records = call('MGET', unpack(KEYS, keyAt + 1, keyAt + count))
  local fence = format('%d', (runs[1] or 0) + 1)
  local written = 'w' .. fence
  local saved, savedCount, removed = { 'fence', fence }, 2, {}

  for i = 1, count do
    local id, run, record, start = ids[i], runs[i + 1], records[i], starts[i]
    local kind, reply = sub(lines, start, start), nil
    if kind ~= 'r' and (run or not record) then
      local _, last, expected, lapsedAt, stamp, ms, restMs, operation = find(lines, '^(%S*) (%d*) (%S*) (%d*) (%d*) (%d*) ', start + 33)
      local content = sub(lines, last + 1, starts[i + 1] - 2)
      local holder, startedAt, leasedUntil, due, headLength = '', nowText, '', '', 0
      if run then _, headLength, holder, startedAt, leasedUntil, due = find(run, '^(%S+) (%d+) (%d+) (%S*) ') end
      if holder == expected and (lapsedAt == '' or lapsedAt == leasedUntil) then
        reply = written
        if kind == 'f' then
          content = nowText .. ' ' .. content
          if ms == '' then call('SET', KEYS[keyAt + i], content) else call('SET', KEYS[keyAt + i], content, 'PX', ms) end
        end
        if due ~= '' then call('ZREM', dueKey, due) end
        if kind == 'f' or kind == 'x' then
          removed[#removed + 1] = id
        else
          if ms ~= '' then leasedUntil = leaseEnds[ms] end
          if content == '' then content = sub(run, headLength + 1) end
          due = ''
          if restMs ~= '' then
            due = format('%s:%014d:%s', operation, leasedUntil + restMs, id)
            call('ZADD', dueKey, 0, due)
          end
          saved[savedCount + 1] = id
          saved[savedCount + 2] = stamp .. ' ' .. startedAt .. ' ' .. leasedUntil .. ' ' .. due .. ' ' .. content
          savedCount = savedCount + 2
        end
      end
    end
    replyCount = replyCount + 1
    replies[replyCount] = reply or (record and 'd' .. record) or (run and 'r' .. run) or 'n'
  end

  if savedCount > 2 then call('HSET', runsKey, unpack(saved)) end
  if #removed > 0 then call('HDEL', runsKey, unpack(removed)) end
  keyAt = keyAt + count
end
return table.concat(replies, '\\n')`);

/** Takes sorted sets, the operation and a limit for each set. The reply has `IN_MS ID` on each line. */
export const UPCOMING = new Script(`${CLOCK}
local lines = {}
for _, key in ipairs(KEYS) do
  for _, member in ipairs(redis.call('ZRANGEBYLEX', key, '[' .. ARGV[1] .. ':', '(' .. ARGV[1] .. ';', 'LIMIT', 0, ARGV[2])) do
    local dueAt, id = string.match(member, ':(%d+):(%x+)$')
    lines[#lines + 1] = string.format('%d %s', dueAt - now, id)
  end
end
return table.concat(lines, '\\n')`);

/** Takes a shard's hash, the id to start after and a limit. The reply has the time, and a line of id and run for each. */
export const LIST_RUNS = new Script(`${CLOCK}
local ids = {}
for _, id in ipairs(redis.call('HKEYS', KEYS[1])) do
  if #id == 32 and id > ARGV[1] then ids[#ids + 1] = id end
end
table.sort(ids)
local lines = { string.format('%d', now) }
for i = 1, math.min(#ids, ARGV[2]) do lines[i + 1] = ids[i] .. redis.call('HGET', KEYS[1], ids[i]) end
return table.concat(lines, '\\n')`);
