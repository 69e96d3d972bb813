-- Leaves a string where layout 1 keeps a hash, so that a server of that layout can write no more.
-- KEYS: a shard's versions in layout 1, and their place until its streams have been moved.
local kind = redis.call('TYPE', KEYS[1]).ok
if kind == 'hash' then
  redis.call('RENAME', KEYS[1], KEYS[2])
end
redis.call('SET', KEYS[1], 'moved')
