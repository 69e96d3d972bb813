-- ARGV: holder, claims, seconds.
local holder, claims, live = ARGV[1], ARGV[2], live_leases()
local ticket = 0
for _, lease in pairs(live) do
  ticket = math.max(ticket, lease.ticket + 1)
end
ticket = live[holder] and live[holder].ticket or ticket
redis.call('HSET', leases, holder, struct.pack('<dd', ticket, now() + ARGV[3]) .. claims)
return has_turn(holder, claims, live) and 1 or 0
