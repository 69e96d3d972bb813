-- The newest matches, each as {stream, id, status, content}.
-- ARGV: stream or "", status or "", the id that all are before, limit.
local name, wanted, before, limit = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
local index, prefix = with_status[wanted] or all, ''
if name ~= '' then
  index, prefix = by_stream, name .. '\0'
end
local found = {}
repeat
  local from, to = '(' .. prefix .. before, '[' .. prefix
  local members = redis.call('ZRANGE', index, from, to, 'BYLEX', 'REV', 'LIMIT', 0, limit)
  for _, member in ipairs(members) do
    before = string.sub(member, #prefix + 1)
    local stored = redis.call('HGET', incidents, before)
    local status, stream, content = string.match(stored, '^(%a+) (%Z*)%z(.*)$')
    if #found < limit and (wanted == '' or wanted == status) then
      found[#found + 1] = { stream, before, status, content }
    end
  end
until #found == limit or #members < limit
return found
