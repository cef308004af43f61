-- Field deadlines and key TTLs, both as Unix times in milliseconds.
local time = {
  -- These two are the replies of PEXPIRETIME for no TTL and for no key.
  NEVER = -1,
  MISSING = -2,
  -- The latest deadline that a field of an xhash can have.
  LAST_DEADLINE = 2 ^ 46 - 1,
  -- Lua's numbers are exact up to here, which is far past LAST_DEADLINE.
  LAST_EXACT = 2 ^ 53,
}

-- Redis 7.0 added both this constant and PEXPIRETIME.
local before_7 = redis.REDIS_VERSION == nil
-- Without this, Redis 6 may refuse a write from a script that has read the clock.
if before_7 then redis.replicate_commands() end

-- Formats a time for a command. Lua itself would write a large number with an exponent.
function time.digits(ms)
  return string.format('%d', ms)
end

function time.is_before(a, b)
  return a ~= time.NEVER and (b == time.NEVER or a < b)
end

function time.now()
  local reply = redis.call('TIME')
  return reply[1] * 1000 + math.floor(reply[2] / 1000)
end

local previous_now

-- PTTL counts from the running clock. If TIME gives the same millisecond before and after it,
-- PTTL counted from that millisecond, and the sum is exact.
local function expiry_from_pttl(key)
  while true do
    local left = redis.call('PTTL', key)
    -- PTTL replies 0 for a key whose TTL has run out since the script began.
    if left <= 0 then return left == time.NEVER and time.NEVER or time.MISSING end
    local now = time.now()
    if now == previous_now then return now + left end
    previous_now = now
  end
end

-- The module's key-ttl-follows setting gives only TTLs that end at this point of a half hour, so it
-- is hardly ever asked about others. If it cannot be asked, the TTL is taken for a client's.
local function follows_fields(key, expiry)
  return expiry % 1800000 == 317371 and redis.pcall('XHTTLFOLLOWS', key) == 1
end

-- Returns the exact time at which the key's TTL runs out, or NEVER, or MISSING.
-- A TTL that only follows the deadlines of the key's fields counts as none.
function time.key_expiry(key)
  local expiry = before_7 and expiry_from_pttl(key) or redis.call('PEXPIRETIME', key)
  if follows_fields(key, expiry) then return time.NEVER end
  return math.min(expiry, time.LAST_EXACT)
end

return time
