-- For each stream: {version} if the reader has it or there is none, and otherwise
-- {version, summary, carry, snapshot or nil, entries}.
-- KEYS: versions, summaries, then each stream's state and log. ARGV: each name and known version.
local found = {}
for at = 1, #ARGV, 2 do
  local name, known, state, log = ARGV[at], ARGV[at + 1], KEYS[at + 2], KEYS[at + 3]
  local version = redis.call('HGET', KEYS[1], name) or ''
  if version == known or version == '' then
    found[#found + 1] = { version }
  else
    local position = tonumber(string.match(version, '^%d+'))
    local from = tonumber(string.match(known, '^%d+') or 0)
    local saved = redis.call('HMGET', state, 'position', 'carry')
    local snapshot_position, snapshot = tonumber(saved[1] or position), false
    if from == 0 or from < snapshot_position or from >= position then
      from, snapshot = snapshot_position, redis.call('HGET', state, 'snapshot') or ''
    end
    local entries = from < position and redis.call('LRANGE', log, from - position, -1) or {}
    local summary = redis.call('HGET', KEYS[2], name) or ''
    found[#found + 1] = { version, summary, saved[2], snapshot, entries }
  end
end
return found
