-- Stores one field with its deadline.
-- KEYS: the key. ARGV: field, value, deadline, the key's deadline, 'XH' or 'H', replace, dry run.
local key, field, value, prefix = KEYS[1], ARGV[1], ARGV[2], ARGV[5]
local deadline, limit = tonumber(ARGV[3]), tonumber(ARGV[4])

local function earlier(a, b)
  return (a == -1 or (b ~= -1 and b < a)) and b or a
end

local ends = earlier(deadline, limit)
if ends ~= -1 and ends <= now_ms() then return 'expired' end
local kind = type_of(key)
if kind ~= 'none' and kind ~= (prefix == 'XH' and 'xhash-ttl' or 'hash') then return kind end
if ARGV[6] == '0' and redis.call(prefix .. 'EXISTS', key, field) == 1 then return 'present' end

-- A key that is already there keeps its own TTL. The field still ends when it would have.
local existing = key_deadline(key)
if existing ~= -2 and earlier(existing, limit) ~= existing then deadline = ends end
if ARGV[7] == '1' then return 'imported' end

-- Each deadline is also set before the value exists, to no effect: if the server refuses the
-- command, the script stops there instead of leaving a value that never expires.
local function set_deadlines()
  if existing == -2 and limit ~= -1 then redis.call('PEXPIREAT', key, digits(limit)) end
  if prefix == 'H' and deadline ~= -1 then
    redis.call('HPEXPIREAT', key, digits(deadline), 'FIELDS', 1, field)
  end
end

set_deadlines()
if prefix == 'XH' and deadline ~= -1 then
  redis.call('XHSETEX', key, 'PXAT', digits(deadline), 'FIELDS', 1, field, value)
else
  redis.call(prefix .. 'SET', key, field, value)
end
set_deadlines()
return 'imported'
