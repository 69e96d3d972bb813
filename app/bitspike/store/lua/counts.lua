-- Adds to counters, once however often the call is sent.
-- KEYS: the counters, a key of this call's own. ARGV: each counter's name and amount.
if redis.call('SET', KEYS[2], 1, 'NX', 'EX', 120) then
  for at = 1, #ARGV, 2 do
    redis.call('HINCRBY', KEYS[1], ARGV[at], ARGV[at + 1])
  end
end
