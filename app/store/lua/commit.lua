-- Applies each write whose stream is at the expected version. Returns a "1" or "0" for each.
-- KEYS: versions, summaries, leases, the caller's lane, then whatever the commands name.
-- ARGV: holder, the call's number in its lane, then for each write:
--   name, expected version, new version ("" deletes), summary, the count of words that follow,
--   and commands, each as: its count of arguments, its name, its key's index, its arguments.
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

local outcomes, at = {}, 3
while at <= #ARGV do
  local name, expected, version = ARGV[at], ARGV[at + 1], ARGV[at + 2]
  local stop = at + 5 + tonumber(ARGV[at + 4])
  if (redis.call('HGET', versions, name) or '') ~= expected or is_leased_to_another(name) then
    outcomes[#outcomes + 1] = '0'
  else
    outcomes[#outcomes + 1] = '1'
    if version == '' then
      redis.call('HDEL', versions, name)
      redis.call('HDEL', summaries, name)
    else
      redis.call('HSET', versions, name, version)
      redis.call('HSET', summaries, name, ARGV[at + 3])
    end
    if any_leases then
      redis.call('HDEL', leases, name)
    end
    at = at + 5
    while at < stop do
      local last_argument = at + 2 + tonumber(ARGV[at])
      redis.call(ARGV[at + 1], KEYS[tonumber(ARGV[at + 2])], unpack(ARGV, at + 3, last_argument))
      at = last_argument + 1
    end
  end
  at = stop
end

outcomes = table.concat(outcomes)
redis.call('HSET', lane, 'call', ARGV[2], 'outcomes', outcomes)
redis.call('EXPIRE', lane, 3600)
return outcomes
