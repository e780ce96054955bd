/** The part of the parking script that changes messages. Its keys and helpers are in parking-script.ts. */
export const WRITES = `local function unindex(message)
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

local writes = {}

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

function writes.advance(request)
  for _, id in ipairs(idsUnder('group ', -1)) do
    local message = load(id)
    message.dueAt = message.dueAt and math.max(1, message.dueAt - request.ms)
    save(message)
  end
  return true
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
end`;
