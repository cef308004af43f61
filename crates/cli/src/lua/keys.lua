-- Reading keys. A deadline is in Unix milliseconds, and -1 is none.

-- Redis 7.0 brought both this constant and PEXPIRETIME.
local before_7 = redis.REDIS_VERSION == nil
if before_7 then redis.replicate_commands() end

-- Lua would write a large number with an exponent.
local function digits(number)
  return string.format('%.0f', number)
end

local function type_of(key)
  return redis.call('TYPE', key).ok
end

local function now_ms()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- The key's exact deadline, or -2 if the key is missing.
local function key_deadline(key)
  if not before_7 then return redis.call('PEXPIRETIME', key) end
  local left = redis.call('PTTL', key)
  while left > 0 do
    -- PTTL reads the running clock. Between two equal readings it must have seen the same.
    local now = now_ms()
    left = redis.call('PTTL', key)
    if left > 0 and now_ms() == now then return now + left end
  end
  -- PTTL also says 0 for a deadline that has passed since the script began.
  return left == -1 and -1 or -2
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

