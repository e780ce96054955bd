/** The part of the parking script that only reads. Its keys and helpers are in parking-script.ts. */
export const READS = `local function withContents(message, wantsBody)
  message.members = nil
  message.head = message.lane and inLane(message.lane, 1)[1]
  message.detail, message.envelope = unpack(call('HMGET', contents, 'detail ' .. message.id, 'envelope ' .. message.id))
  message.body = wantsBody and call('HGET', contents, 'body ' .. message.id) or nil
  return message
end

local reads = {}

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
end`;
