-- Applies each write whose claims are free. Returns {a "1" or "0" for each, the records missed},
-- or nil if the journal does not continue from the version seen.
-- KEYS, after the journal's: the caller's lane, the heads, then whatever the writes name.
-- ARGV: the version seen, the new token, the call's number in its lane, the writes as JSON, their
--   small strings end to end, and each large one. In the JSON, a key is its index, and a string is
--   its length if small, or else minus its number. A write is its holder, where its small strings
--   end, its claims, its record, and then five lists:
--     commands {name, key, arguments..}, heads {id, content}, snapshots {key, content},
--     entries {key, end, content}, trims {key, row}.
-- A script is never rolled back. Redis refuses it at the start if memory or the disk is full, and
-- none of its commands can fail after that.
local lane, heads = KEYS[4], KEYS[5]
local seen, token, call = ARGV[1], ARGV[2], tonumber(ARGV[3])
local missed = records_after(seen, math.huge)

-- A call whose reply was lost is sent again, and either copy may arrive first.
local last = redis.call('HMGET', lane, 'call', 'outcomes', 'after')
if last[1] and tonumber(last[1]) >= call then
  local before = {}
  for _, record in ipairs(missed or {}) do
    before[#before + 1] = record[1] <= tonumber(last[3]) and record or nil
  end
  return { last[2], missed and before or false }
end
if not missed then
  return false
end

local contents, taken_bytes = ARGV[5], 0
local function take(length)
  if length < 0 then
    return ARGV[5 - length]
  end
  taken_bytes = taken_bytes + length
  return string.sub(contents, taken_bytes - length + 1, taken_bytes)
end

-- An entry is stored behind its end.
local function end_of(list, index)
  local entry = redis.call('LINDEX', list, index)
  return entry and struct.unpack('<d', entry)
end

local function store(commands, new_heads, snapshots, entries, trims)
  for _, command in ipairs(commands) do
    command[2] = KEYS[command[2]]
    for argument = 3, #command do
      command[argument] = take(command[argument])
    end
    redis.call(unpack(command))
  end
  -- In runs, since `unpack` is limited by Lua's stack.
  for first = 1, #new_heads, 1000 do
    local words = {}
    for at = first, math.min(first + 999, #new_heads) do
      words[#words + 1] = new_heads[at][1]
      words[#words + 1] = take(new_heads[at][2])
    end
    redis.call('HSET', heads, unpack(words))
  end
  for _, snapshot in ipairs(snapshots) do
    redis.call('SET', KEYS[snapshot[1]], take(snapshot[2]))
  end
  for _, entry in ipairs(entries) do
    local list, content = KEYS[entry[1]], take(entry[3])
    if entry[2] > (end_of(list, -1) or 0) then
      redis.call('RPUSH', list, content)
    end
  end
  for _, trim in ipairs(trims) do
    local list, dropped = KEYS[trim[1]], 0
    while (end_of(list, dropped) or math.huge) <= trim[2] do
      dropped = dropped + 1
    end
    if dropped > 0 then
      redis.call('LTRIM', list, dropped, -1)
    end
  end
end

local taken, live = {}, live_leases()
for _, record in ipairs(missed) do
  add_ids(taken, record[4])
end
local after, follows = string.match(latest, '(%d+) (%d+)')
local position, outcomes = tonumber(after), {}
for number, write in ipairs(cjson.decode(ARGV[4])) do
  local holder, next_start = write[1], write[2]
  local claims = take(write[3])
  local applies = is_free(claims, taken) and has_turn(holder, claims, live)
  outcomes[number] = applies and '1' or '0'
  if applies then
    position = position + 1
    redis.call(
      'XADD', journal, string.format('%d-0', position),
      'token', token, 'follows', follows, 'claims', claims, 'content', take(write[4])
    )
    follows = token
    store(unpack(write, 5))
    if live[holder] then
      redis.call('HDEL', leases, holder)
    end
  end
  taken_bytes = next_start
end

outcomes = table.concat(outcomes)
redis.call('SET', version_key, string.format('%d %s', position, follows))
redis.call('HSET', lane, 'call', ARGV[3], 'outcomes', outcomes, 'after', after)
redis.call('EXPIRE', lane, 3600)
return { outcomes, missed }
