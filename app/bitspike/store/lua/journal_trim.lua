-- ARGV: the position and token of the first record to keep.
local item = redis.call('XRANGE', journal, ARGV[1], ARGV[1])[1]
if item and item[2][2] == ARGV[2] then
  redis.call('XTRIM', journal, 'MINID', ARGV[1])
end
