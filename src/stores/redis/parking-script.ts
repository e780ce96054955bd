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
export const PARKING = new Script(`${CLOCK}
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

local function unindex(message)
  if message.members then call('ZREM', index, unpack(message.members)) end
  message.members = {}
end

local function save(message)
  unindex(message)
  local function list(prefix)
    table.insert(message.members, prefix .. padded(message.id))
    call('ZADD', index, 0, prefix .. padded(message.id))
  end
  list('group ' .. message.reason .. ' ' .. message.queue .. (message.dueAt and ' 1 ' or ' 0 '))
  if message.lane then list('lane ' .. message.lane .. ' ' .. padded(message.place) .. ' ') end
  if message.record then list('record ' .. message.record .. ' ') end
  if message.dueAt and (not message.lane or inLane(message.lane, 1)[1] == message.id) then
    list(duePrefix(message.queue, message.interruptions > 0) .. padded(message.dueAt) .. ' ')
  end
  call('HSET', messages, message.id, cjson.encode(message))
end

local touchedLanes = {}

local function remove(message)
  unindex(message)
  call('HDEL', messages, message.id, message.digest)
  call('HDEL', contents, 'detail ' .. message.id, 'envelope ' .. message.id, 'body ' .. message.id)
  if message.lane then touchedLanes[message.lane] = true end
end

-- A message that had no lane joins its new one at the end.
local function setStanding(message, standing)
  if message.lane then touchedLanes[message.lane] = true else message.place = call('HINCRBY', messages, 'last', 1) end
  if standing.lane then touchedLanes[standing.lane] = true end
  message.reason, message.lane, message.owner = standing.reason, standing.lane, nil
  message.attempts, message.interruptions = standing.attempts, standing.interruptions
  message.dueAt = standing.retryInMs and now + standing.retryInMs
  message.record = standing.record or message.record
  call('HSET', contents, 'detail ' .. message.id, standing.detail)
  save(message)
end

-- A held message that has become the first of its lane is due at once.
local function promoteHeads()
  for lane in pairs(touchedLanes) do
    local head = load(inLane(lane, 1)[1])
    if head then
      if head.reason == 'held' then head.dueAt = head.dueAt or now end
      save(head)
    end
  end
end

-- Their call will not be made again, so they need not run alone either.
local function wake(record)
  for _, id in ipairs(idsUnder('record ' .. record .. ' ', -1)) do
    local message = load(id)
    if message.lane and not message.owner and message.reason ~= 'held' then
      message.dueAt, message.interruptions = now, 0
      save(message)
    end
  end
end

local function add(request, change)
  local known = load(call('HGET', messages, change.digest))
  -- A copy with a place in a lane keeps it. One without was judged by older code, and the new verdict stands.
  if known and known.lane then return nil end
  local message = known or {
    id = string.format('%d', call('HINCRBY', messages, 'last', 1)), consumer = request.consumer, queue = request.queue,
    digest = change.digest, size = change.size, parkedAt = now,
  }
  if not known then
    call('HSET', contents, 'envelope ' .. message.id, change.envelope, 'body ' .. message.id, change.body)
    call('HSET', messages, change.digest, message.id)
  end
  setStanding(message, change.standing)
  return message.id
end

local function withContents(message, wantsBody)
  message.members = nil
  message.head = message.lane and inLane(message.lane, 1)[1]
  message.detail, message.envelope = unpack(call('HMGET', contents, 'detail ' .. message.id, 'envelope ' .. message.id))
  message.body = wantsBody and call('HGET', contents, 'body ' .. message.id) or nil
  return message
end

local writes, reads = {}, {}

function writes.write(request)
  local ids, settled = {}, {}
  for i, change in ipairs(request.changes) do
    local message = load(change.id)
    if change.kind == 'wake' then table.insert(settled, change.record) end
    if change.kind == 'remove' and message then
      remove(message)
      if message.record then table.insert(settled, message.record) end
    end
    if change.kind == 'update' and message and message.owner == change.owner then setStanding(message, change.standing) end
    ids[i] = change.id or false
  end
  for _, record in ipairs(settled) do wake(record) end
  for i, change in ipairs(request.changes) do
    if change.kind == 'add' then ids[i] = add(request, change) or false end
  end
  promoteHeads()
  return ids
end

-- The due heads first, then their followers lane by lane, so that any prefix is safe to run.
function writes.lease(request)
  local chosen, moving = {}, {}
  for _, id in ipairs(idsUnder(duePrefix(request.queue, request.interrupted), request.count)) do
    local message = load(id)
    if message.dueAt > now then break end
    table.insert(chosen, message)
    -- Behind a message that has failed before, followers would most likely be leased for nothing.
    if message.reason == 'held' then table.insert(moving, message.lane) end
  end
  local share = math.floor((request.count - #chosen) / math.max(1, #moving))
  for _, lane in ipairs(moving) do
    local ids = inLane(lane, share + 1)
    for i = 2, #ids do
      local follower = load(ids[i])
      if follower.reason ~= 'held' or follower.owner then break end
      table.insert(chosen, follower)
    end
  end
  local ids, bytes = {}, 0
  for _, message in ipairs(chosen) do
    bytes = bytes + message.size
    if #ids > 0 and bytes > request.bytes then break end
    message.owner, message.dueAt, message.interruptions = request.owner, now + request.leaseMs, message.interruptions + 1
    save(message)
    table.insert(ids, message.id)
  end
  return ids
end

function writes.renew(request)
  for _, lease in ipairs(request.leases) do
    local message = load(lease.id)
    if message and message.owner == lease.owner then
      message.dueAt = now + request.leaseMs
      save(message)
    end
  end
  return true
end

function writes.sight(request)
  for _, digest in ipairs(request.finished) do call('HDEL', sightings, digest) end
  local counts = {}
  for i, digest in ipairs(request.seen) do
    local count, parked = call('HINCRBY', sightings, digest, 1), load(call('HGET', messages, digest))
    counts[i] = parked and parked.interruptions > 0 and 'parked' or count
  end
  call('PEXPIRE', sightings, request.keepMs)
  return counts
end

function writes.decide(request)
  local message = load(request.id)
  if not message then return 'missing' end
  if message.owner and message.dueAt > now then return 'running' end
  if request.action == 'discard' then
    remove(message)
    promoteHeads()
  else
    -- Retrying a too-old message is the operator's word that it has not run. One that crashed still runs alone.
    if message.reason == 'too-old' then message.vouchedAt = now end
    message.owner, message.dueAt, message.attempts = nil, now, 0
    message.interruptions = math.min(message.interruptions, 1)
    save(message)
  end
  return 'done'
end

function reads.heads(request)
  local records = {}
  for i, lane in ipairs(request.lanes) do records[i] = (load(inLane(lane, 1)[1]) or {}).record or false end
  return records
end

function reads.nextDue(request)
  local function inMs(isInterrupted)
    local first = load(idsUnder(duePrefix(request.queue, isInterrupted), 1)[1])
    return first and first.dueAt - now
  end
  return { inMs = inMs(false), interruptedInMs = inMs(true) }
end

function reads.show(request)
  local found = {}
  for _, id in ipairs(request.ids) do
    local message = load(id)
    if message then table.insert(found, withContents(message, true)) end
  end
  return found
end

-- Each \`group REASON CONSUMER \` that has messages, by skipping from one to the next.
local function groupPrefixes()
  local prefixes, from = {}, '[group '
  while true do
    local member = call('ZRANGEBYLEX', index, from, '(group ~', 'LIMIT', 0, 1)[1]
    if not member then return prefixes end
    table.insert(prefixes, string.match(member, '^group %S+ %S+ '))
    from = '(' .. prefixes[#prefixes] .. '~'
  end
end

function reads.list(request)
  local ids, found = {}, {}
  for _, prefix in ipairs(groupPrefixes()) do
    local reason, queue = string.match(prefix, ' (%S+) (%S+) ')
    if (request.reason or reason) == reason and (request.queue or queue) == queue then
      for _, isScheduled in ipairs({ '0 ', '1 ' }) do
        for _, id in ipairs(idsUnder(prefix .. isScheduled, request.limit, padded(request.after))) do table.insert(ids, padded(id)) end
      end
    end
  end
  table.sort(ids)
  for i = 1, math.min(#ids, request.limit) do found[i] = withContents(load(string.format('%d', ids[i])), false) end
  return found
end

function reads.groups()
  local function count(prefix) return call('ZLEXCOUNT', index, '[' .. prefix, '(' .. prefix .. '~') end
  local groups = {}
  for i, prefix in ipairs(groupPrefixes()) do
    local one, scheduled = load(idsUnder(prefix, 1)[1]), load(idsUnder(prefix .. '1 ', 1)[1])
    groups[i] = {
      consumer = one.consumer, reason = one.reason, count = count(prefix), scheduled = count(prefix .. '1 '),
      since = math.min(one.parkedAt, (scheduled or one).parkedAt),
    }
  end
  return groups
end

function reads.forRecord(request)
  local found, lanes = { parked = {}, behind = {}, count = 0 }, {}
  for i, id in ipairs(idsUnder('record ' .. request.record .. ' ', request.limit)) do
    local message = withContents(load(id), false)
    found.parked[i] = message
    if message.lane and not lanes[message.lane] then
      lanes[message.lane] = true
      local prefix, own = 'lane ' .. message.lane .. ' ', padded(message.place) .. ' ' .. padded(id)
      found.count = found.count + call('ZLEXCOUNT', index, '(' .. prefix .. own, '(' .. prefix .. '~')
      for _, follower in ipairs(idsUnder(prefix, request.limit - #found.behind, own)) do
        table.insert(found.behind, withContents(load(follower), false))
      end
    end
  end
  return found
end

local command, request = ARGV[1], cjson.decode(ARGV[2])
if reads[command] then return cjson.encode({ result = reads[command](request) }) end
local reply = call('GET', receipt)
if reply then return reply end
-- A server that is out of memory refuses only a script's first write, so this one comes before any that matters.
if command ~= 'decide' then call('SET', receipt, '', 'PX', ARGV[3]) end
reply = cjson.encode({ result = writes[command](request), receipt = receipt })
call('SET', receipt, reply, 'PX', ARGV[3])
return reply`);
