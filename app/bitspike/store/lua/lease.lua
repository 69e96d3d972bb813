-- Takes or renews a lease, unless another holder's has not run out.
-- KEYS: leases. ARGV: name, holder, seconds.
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local ends_at, owner = string.match(redis.call('HGET', KEYS[1], ARGV[1]) or '', '^(%S+) (.*)$')
if owner and owner ~= ARGV[2] and tonumber(ends_at) > now then
  return 0
end
redis.call('HSET', KEYS[1], ARGV[1], string.format('%.6f %s', now + ARGV[3], ARGV[2]))
return 1
