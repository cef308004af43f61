-- Stores one field with its deadline.
-- KEYS: the key. ARGV: field, value, deadline, the key's deadline, 'XH' or 'H', replace, dry run,
-- and whether the key's TTL may cut the field short.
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
if existing ~= -2 and earlier(existing, limit) ~= existing then
  deadline = math.min(ends, LAST_DEADLINE)
end
if existing >= 0 and earlier(existing, ends) ~= ends and ARGV[8] == '0' then return 'key_ttl' end
if ARGV[7] == '1' then return 'imported' end

local afterwards = {}
if existing == -2 and limit ~= -1 then afterwards[1] = { 'PEXPIREAT', key, digits(limit) } end
if prefix == 'H' and deadline ~= -1 then
  table.insert(afterwards, { 'HPEXPIREAT', key, digits(deadline), 'FIELDS', '1', field })
end

-- A command that the user may not run must stop the script before the value is stored for ever.
-- But only a script's first write is held to maxmemory, so that must be one that can take memory.
for _, command in ipairs(afterwards) do
  if before_7 then
    -- There is no way to ask. The key is missing, so neither call has an effect.
    redis.call('XHSETEX', key, 'FXX', 'FIELDS', 1, field, '')
    redis.call(unpack(command))
  elseif not redis.acl_check_cmd(unpack(command)) then
    return redis.error_reply('NOPERM this user may not run ' .. string.lower(command[1]))
  end
end

if prefix == 'XH' and deadline ~= -1 then
  redis.call('XHSETEX', key, 'PXAT', digits(deadline), 'FIELDS', 1, field, value)
else
  redis.call(prefix .. 'SET', key, field, value)
end
for _, command in ipairs(afterwards) do redis.call(unpack(command)) end
return 'imported'
