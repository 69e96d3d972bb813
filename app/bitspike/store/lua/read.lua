-- One stream at one moment: {version, summary, its last entries, each further hash}, or nil.
-- KEYS: versions, summaries, log, then any hashes. ARGV: name, count of entries.
local version = redis.call('HGET', KEYS[1], ARGV[1])
if not version then
  return false
end
local summary = redis.call('HGET', KEYS[2], ARGV[1]) or ''
local found = { version, summary, redis.call('LRANGE', KEYS[3], '-' .. ARGV[2], -1) }
for at = 4, #KEYS do
  found[at] = redis.call('HGETALL', KEYS[at])
end
return found
