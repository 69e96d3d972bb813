-- ARGV: the first cursor to keep, how many resolved incidents to keep, the most to drop at once.
redis.call('XTRIM', feed, 'MINID', ARGV[1])
local excess = math.min(redis.call('ZCARD', with_status.resolved) - ARGV[2], tonumber(ARGV[3]))
if excess > 0 then
  for _, id in ipairs(redis.call('ZRANGE', with_status.resolved, 0, excess - 1)) do
    forget(id)
  end
end
