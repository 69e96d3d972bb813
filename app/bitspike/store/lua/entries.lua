-- The start of the scripts that read a stream's entries, each of which is stored behind its end.
-- The index of the first entry that ends after this row. Most readers want only the last few.
local function first_after(list, row)
  local function ends_after(index)
    return struct.unpack('<d', redis.call('LINDEX', list, index)) > row
  end
  local high, step = redis.call('LLEN', list), 1
  while step <= high and ends_after(high - step) do
    high, step = high - step, 2 * step
  end
  local low = math.max(high - step + 1, 0)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if ends_after(middle) then
      high = middle
    else
      low = middle + 1
    end
  end
  return low
end
