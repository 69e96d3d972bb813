-- Applies the items of one outbox that no other worker has applied yet.
-- ARGV: the outbox's name, then for each item: its place in the outbox, kind, stream, id, content.
local reached = redis.call('HGET', relayed, ARGV[1]) or ''
for at = 2, #ARGV, 5 do
  local place, kind, name, id, content = unpack(ARGV, at, at + 4)
  if place > reached then
    reached = place
    if kind == 'event' then
      local cursor = redis.call('HINCRBY', relayed, 'cursor', 1)
      redis.call('XADD', feed, string.format('%d-0', cursor), 'content', content)
    elseif kind == 'erase' then
      local from, to = '[' .. name .. '\0', '(' .. name .. '\1'
      for _, member in ipairs(redis.call('ZRANGE', by_stream, from, to, 'BYLEX')) do
        forget(string.sub(member, #name + 2))
      end
    else
      forget(id)
      redis.call('HSET', incidents, id, kind .. ' ' .. name .. '\0' .. content)
      redis.call('ZADD', all, 0, id)
      redis.call('ZADD', with_status[kind], 0, id)
      redis.call('ZADD', by_stream, 0, name .. '\0' .. id)
    end
  end
end
redis.call('HSET', relayed, ARGV[1], reached)
