-- For each idempotency key: {its receipt, its entry or nil}, or nil.
-- KEYS: for each stream its entries and its hashes of receipts.
-- ARGV: the time, the count of those hashes, then each idempotency key.
local now, hashes = tonumber(ARGV[1]), tonumber(ARGV[2])
local found = {}
for index = 1, #ARGV - 2 do
  local list = 1 + (index - 1) * (hashes + 1)
  found[index] = false
  for hash = list + 1, list + hashes do
    local receipt = redis.call('HGET', KEYS[hash], ARGV[index + 2])
    if receipt then
      local row, expires_at = struct.unpack('<dd', receipt)
      if expires_at > now then
        local entry = redis.call('LINDEX', KEYS[list], first_after(KEYS[list], row - 1))
        found[index] = { receipt, entry and struct.unpack('<d', entry) == row and entry }
      end
    end
  end
end
return found
