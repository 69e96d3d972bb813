-- A stream of layout 1: {version, summary, entries, then each hash}, or nil.
-- KEYS: versions, summaries, its log, its state, its receipts. ARGV: its name.
local version = redis.call('HGET', KEYS[1], ARGV[1])
if not version then
  return false
end
local summary = redis.call('HGET', KEYS[2], ARGV[1]) or ''
local found = { version, summary, redis.call('LRANGE', KEYS[3], 0, -1) }
for at = 4, #KEYS do
  found[at] = redis.call('HGETALL', KEYS[at])
end
return found
