-- {version, records}, or nil. ARGV: the version seen, the size of a page.
local records = records_after(ARGV[1], tonumber(ARGV[2]))
return records and { latest, records } or false
