-- The start of the three scripts that follow it.
-- KEYS: the incidents by id, as "status name\0content"; then sets in order of id: all of them, the
-- open, the resolved, and "name\0id"; then the feed, and a hash of how far each outbox was relayed.
local incidents, all, by_stream, feed, relayed = KEYS[1], KEYS[2], KEYS[5], KEYS[6], KEYS[7]
local with_status = { open = KEYS[3], resolved = KEYS[4] }

local function forget(id)
  local incident = redis.call('HGET', incidents, id)
  if incident then
    local status, name = string.match(incident, '^(%a+) (%Z*)')
    redis.call('HDEL', incidents, id)
    redis.call('ZREM', all, id)
    redis.call('ZREM', with_status[status], id)
    redis.call('ZREM', by_stream, name .. '\0' .. id)
  end
end
