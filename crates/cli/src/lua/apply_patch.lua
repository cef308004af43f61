-- Changes one key of a sync's target. Replies with the outcome, and the number of fields or members
-- that were left out because the server cannot hold their deadlines.
local arguments = require('arguments')
local key_type = require('key_type')
local kinds = require('kinds')
local lasting = require('lasting')
local members = require('members')
local time = require('time')
local unlink = require('unlink')

local args = arguments.read({
  key = arguments.key,
  -- The type that the key had when it was compared. Nothing is done if it has another.
  compared_type = arguments.bytes,
  delete_key = arguments.flag,
  wanted_type = arguments.bytes,
  has_native_expiry = arguments.flag,
  key_expiry = arguments.number,
}, {
  -- One of each for a field. A deadline stays text, since Valkey's may be too large for Lua.
  name = arguments.bytes,
  value = arguments.bytes,
  deadline = arguments.bytes,
  delete = arguments.bytes,
})
local key, kind = args.key, kinds[args.wanted_type]

if key_type.of(key) ~= args.compared_type then return { 'changed', 0 } end

-- A value must not be stored if the user may not make it expire. Redis 6 cannot be asked.
if #args.name > 0 and redis.acl_check_cmd then
  local needed = { { 'PEXPIREAT', key, '1' } }
  if args.wanted_type == key_type.NATIVE_HASH and math.max(unpack(args.deadline)) > 0 then
    needed[2] = { 'HPEXPIREAT', key, '1', 'FIELDS', '1', '' }
  end
  for _, command in ipairs(needed) do
    if not redis.acl_check_cmd(unpack(command)) then
      return redis.error_reply('NOPERM this user may not run ' .. string.lower(command[1]))
    end
  end
end

local deleted = args.delete_key and unlink(key)
if type(deleted) == 'table' then return deleted end

-- Writes a member, or a field that has a deadline. Returns whether the key can hold the deadline.
local function write(name, value, deadline)
  if kind.is_set then return members.write(kind, key, name, tonumber(deadline)) end
  local is_far = tonumber(deadline) > time.LAST_DEADLINE
  if kind.is_native then
    redis.call('HSET', key, name, value)
    local call = is_far and redis.pcall or redis.call
    return not call('HPEXPIREAT', key, deadline, 'FIELDS', 1, name).err
  elseif is_far then
    return false
  else
    redis.call('XHSETEX', key, 'PXAT', deadline, 'FIELDS', 1, name, value)
  end
  return true
end

local left_out = 0
for index, name in ipairs(args.name) do
  local value, deadline = args.value[index], args.deadline[index]
  if tonumber(deadline) == time.NEVER and not kind.is_set then
    local reply = lasting.write(kind.prefix, key, name, value, args.has_native_expiry)
    if type(reply) == 'table' then return reply end
  elseif not write(name, value, deadline) then
    redis.call(kind.remove, key, name)
    left_out = left_out + 1
  end
end
if #args.delete > 0 then redis.call(kind.remove, key, unpack(args.delete)) end

local key_expiry = time.key_expiry(key)
if key_expiry ~= time.MISSING and key_expiry ~= args.key_expiry then
  if args.key_expiry == time.NEVER then
    redis.call('PERSIST', key)
  else
    redis.call('PEXPIREAT', key, time.digits(args.key_expiry))
  end
end
return { 'applied', left_out }
