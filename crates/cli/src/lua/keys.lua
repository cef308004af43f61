-- Reading keys. A deadline is in Unix milliseconds, and -1 is none.

-- Redis 7.0 brought both this constant and PEXPIRETIME.
local before_7 = redis.REDIS_VERSION == nil
if before_7 then redis.replicate_commands() end

-- The last deadline that a field can have.
local LAST_DEADLINE = 2 ^ 46 - 1

-- Lua would write a large number with an exponent.
local function digits(number)
  return string.format('%d', number)
end

local function type_of(key)
  return redis.call('TYPE', key).ok
end

local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local earlier_reading

-- PTTL reads the running clock. Between two equal readings it must have seen the same.
local function deadline_from_pttl(key)
  while true do
    local left = redis.call('PTTL', key)
    -- PTTL says 0 for a deadline that has passed since the script began.
    if left <= 0 then return left == -1 and -1 or -2 end
    local now = now_ms()
    if now == earlier_reading then return now + left end
    earlier_reading = now
  end
end

-- The key's exact deadline, or -2 if the key is missing. Lua's numbers are exact up to 2^53,
-- which is far past the last deadline of a field.
local function key_deadline(key)
  return math.min(before_7 and deadline_from_pttl(key) or redis.call('PEXPIRETIME', key), 2 ^ 53)
end

-- Whether this reply is XHCONVERT refusing a native deadline past the last, which Valkey allows.
local function is_too_far(reply)
  return type(reply) == 'table' and string.find(reply.err, 'later than an xhash can hold', 1, true)
end

local DIGEST_LENGTH = 20

-- Stands for a value together with its deadline.
local function fingerprint(value, deadline)
  return string.sub(redis.sha1hex(value), 1, DIGEST_LENGTH) .. digits(deadline)
end

-- 'string', the value and the deadline; or 'gone' or 'not_strings'.
local function read_flat(key)
  local kind = type_of(key)
  if kind ~= 'string' then return kind == 'none' and 'gone' or 'not_strings' end
  local deadline = key_deadline(key)
  if deadline == -2 then return 'gone' end
  return kind, redis.call('GET', key), deadline
end

