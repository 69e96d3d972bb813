-- For each stream: {snapshot or nil, entries}.
-- KEYS: each stream's entries and snapshot. ARGV: each one's row, and 1 if its snapshot is wanted.
local found = {}
for at = 1, #KEYS, 2 do
  local snapshot = ARGV[at + 1] == '1' and redis.call('GET', KEYS[at + 1])
  local first = first_after(KEYS[at], tonumber(ARGV[at]))
  found[#found + 1] = { snapshot, redis.call('LRANGE', KEYS[at], first, -1) }
end
return found
