-- The start of the scripts that use a shard's journal.
-- KEYS: its version, as "position token"; the journal; the leases on claims.
local version_key, journal, leases = KEYS[1], KEYS[2], KEYS[3]
local latest = redis.call('GET', version_key) or '0 0'

-- Each as {position, token, follows, claims, content}, from the oldest if `seen` is "".
-- Nil if the journal does not continue from `seen`.
local function records_after(seen, most_bytes)
  local records, size = {}, 0
  if seen == latest then
    return records
  end
  local position, token = string.match(seen, '(%d+) (%d+)')
  local from = position and '(' .. position .. '-0' or '-'
  repeat
    local items = redis.call('XRANGE', journal, from, '+', 'COUNT', 16)
    for _, item in ipairs(items) do
      local parts = item[2]
      records[#records + 1] = { tonumber(string.match(item[1], '%d+')), parts[2], parts[4], parts[6], parts[8] }
      from, size = '(' .. item[1], size + 256 + #parts[6] + #parts[8]
    end
  until #items < 16 or size > most_bytes
  local first = records[1]
  if not position or (first and first[1] == position + 1 and first[3] == token) then
    return records
  end
end

local function add_ids(ids, claims)
  for at = 1, #claims, 8 do
    ids[string.sub(claims, at, at + 7)] = true
  end
  return ids
end

local function is_free(claims, taken)
  for at = 1, next(taken) and #claims or 0, 8 do
    if taken[string.sub(claims, at, at + 7)] then
      return false
    end
  end
  return true
end

local function now()
  local time = redis.call('TIME')
  return time[1] + time[2] / 1e6
end

-- By holder. A lease is stored as its ticket, its end and its claims.
local function live_leases()
  local live, stored = {}, redis.call('HGETALL', leases)
  for at = 1, #stored, 2 do
    local ticket, ends_at, start = struct.unpack('<dd', stored[at + 1])
    if ends_at > now() then
      live[stored[at]] = { ticket = ticket, ids = add_ids({}, string.sub(stored[at + 1], start)) }
    else
      redis.call('HDEL', leases, stored[at])
    end
  end
  return live
end

local function has_turn(holder, claims, live)
  local own = live[holder] and live[holder].ticket or math.huge
  for _, lease in pairs(live) do
    if lease.ticket < own and not is_free(claims, lease.ids) then
      return false
    end
  end
  return true
end
