-- ARGV: the position of the first record to keep, and the position and token of one that must exist.
local item = redis.call('XRANGE', journal, ARGV[2], ARGV[2])[1]
if item and item[2][2] == ARGV[3] then
  redis.call('XTRIM', journal, 'MINID', ARGV[1])
end
