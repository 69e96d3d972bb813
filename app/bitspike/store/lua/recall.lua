-- For each idempotency key: {digest, its entry or nil}, or nil.
-- KEYS: versions, then for each stream its log and its hashes of receipts.
-- ARGV: the time, the count of those hashes, then each name and idempotency key.
local now, hashes = tonumber(ARGV[1]), tonumber(ARGV[2])
local found = {}
for index = 1, #ARGV / 2 - 1 do
  local name, key, log = ARGV[2 * index + 1], ARGV[2 * index + 2], 2 + (index - 1) * (hashes + 1)
  found[index] = false
  for hash = log + 1, log + hashes do
    local receipt = redis.call('HGET', KEYS[hash], key)
    if receipt then
      local position, expires_at, digest = string.match(receipt, '^(%d+) (%d+) (.*)$')
      if tonumber(expires_at) > now then
        local last = string.match(redis.call('HGET', KEYS[1], name), '^%d+')
        found[index] = { digest, redis.call('LINDEX', KEYS[log], position - last - 1) }
      end
    end
  end
end
return found
