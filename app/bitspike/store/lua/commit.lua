-- Applies each write whose stream is at the expected version. Returns a "1" or "0" for each.
-- KEYS: versions, summaries, leases, the caller's lane, then whatever the commands name.
-- ARGV: holder, the call's number in its lane, the writes as JSON, and all their bytes end to end.
--   A write is: name, expected version, new version ("" deletes), its summary's length, commands.
--   A command is: its name, its key's index, and the length of each argument.
-- A script is never rolled back. Redis refuses it at the start if memory or the disk is full, and
-- none of its commands can fail after that.
local versions, summaries, leases, lane = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local holder, call = ARGV[1], tonumber(ARGV[2])

-- A call whose reply was lost is sent again, and either copy may arrive first.
local last = redis.call('HMGET', lane, 'call', 'outcomes')
if last[1] and tonumber(last[1]) >= call then
  return last[2]
end

local any_leases = redis.call('EXISTS', leases) == 1
local function is_leased_to_another(name)
  local lease = any_leases and redis.call('HGET', leases, name)
  if not lease then
    return false
  end
  local time = redis.call('TIME')
  local ends_at, owner = string.match(lease, '^(%S+) (.*)$')
  return owner ~= holder and tonumber(ends_at) > time[1] + time[2] / 1e6
end

local contents, taken = ARGV[4], 0
local function take(length)
  taken = taken + length
  return string.sub(contents, taken - length + 1, taken)
end

local outcomes = {}
for number, write in ipairs(cjson.decode(ARGV[3])) do
  local name, expected, version, summary = write[1], write[2], write[3], take(write[4])
  local applies = (redis.call('HGET', versions, name) or '') == expected
    and not is_leased_to_another(name)
  outcomes[number] = applies and '1' or '0'
  if applies then
    if version == '' then
      redis.call('HDEL', versions, name)
      redis.call('HDEL', summaries, name)
    else
      redis.call('HSET', versions, name, version)
      redis.call('HSET', summaries, name, summary)
    end
    if any_leases then
      redis.call('HDEL', leases, name)
    end
  end
  for place = 5, #write do
    local command = write[place]
    command[2] = KEYS[command[2]]
    for argument = 3, #command do
      command[argument] = take(command[argument])
    end
    if applies then
      redis.call(unpack(command))
    end
  end
end

outcomes = table.concat(outcomes)
redis.call('HSET', lane, 'call', ARGV[2], 'outcomes', outcomes)
redis.call('EXPIRE', lane, 3600)
return outcomes
