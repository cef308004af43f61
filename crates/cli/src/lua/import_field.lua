-- Stores one field or member with its deadline.
-- Replies with the outcome, and the key's type if it is wrong.
local arguments = require('arguments')
local key_type = require('key_type')
local kinds = require('kinds')
local lasting = require('lasting')
local members = require('members')
local time = require('time')

local args = arguments.read({
  key = arguments.key,
  field = arguments.bytes,
  value = arguments.bytes,
  deadline = arguments.number,
  -- The time at which the key's TTL runs out, according to the file.
  key_expiry = arguments.number,
  wanted_type = arguments.bytes,
  replace = arguments.flag,
  dry_run = arguments.flag,
  allow_key_ttl = arguments.flag,
})
local key, field, deadline = args.key, args.field, args.deadline
local kind = kinds[args.wanted_type]

-- The field ends at its deadline or with its key, whichever comes first.
local ends = time.is_before(args.key_expiry, deadline) and args.key_expiry or deadline
if ends ~= time.NEVER and ends <= time.now() then return { 'expired', '' } end

local found = key_type.of(key)
if found ~= key_type.NONE and found ~= args.wanted_type then return { 'wrong_type', found } end
if not args.replace and redis.call(kind.has, key, field) == 1 then
  return { 'present', '' }
end

-- An existing key keeps its own TTL. If that is longer than the file's, the field's deadline
-- makes up for it.
local existing_expiry = time.key_expiry(key)
local is_new_key = existing_expiry == time.MISSING
if not is_new_key then
  if time.is_before(args.key_expiry, existing_expiry) then
    deadline = math.min(ends, time.LAST_DEADLINE)
  end
  if time.is_before(existing_expiry, ends) and not args.allow_key_ttl then
    return { 'key_ttl', '' }
  end
end
if kind.is_set and kind.is_native and deadline ~= time.NEVER then return { 'has_deadlines', '' } end
if args.dry_run then return { 'imported', '' } end

local afterwards = {}
if is_new_key and args.key_expiry ~= time.NEVER then
  table.insert(afterwards, { 'PEXPIREAT', key, time.digits(args.key_expiry) })
end
if kind.is_native and deadline ~= time.NEVER then
  table.insert(afterwards, { 'HPEXPIREAT', key, time.digits(deadline), 'FIELDS', '1', field })
end

-- If the user may not run those commands, the value would be stored and never expire. So their
-- permissions are checked first.
for _, command in ipairs(afterwards) do
  if not redis.REDIS_VERSION then
    -- Redis 6 cannot be asked, so the command is tried on the key, which is still missing.
    -- The server checks maxmemory only until a script's first write, so a write that can take
    -- memory goes first. Neither call changes anything.
    if kind.is_set then
      redis.call('XSADDEX', key, 'MXX', 'MEMBERS', 1, field)
    else
      redis.call('XHSETEX', key, 'FXX', 'FIELDS', 1, field, '')
    end
    redis.call(unpack(command))
  elseif not redis.acl_check_cmd(unpack(command)) then
    return redis.error_reply('NOPERM this user may not run ' .. string.lower(command[1]))
  end
end

if kind.is_set then
  members.write(kind, key, field, deadline)
elseif deadline == time.NEVER then
  -- Native hashes are imported only into servers that have field expiry.
  local reply = lasting.write(kind.prefix, key, field, args.value, kind.is_native)
  if type(reply) == 'table' then return reply end
elseif kind.is_native then
  redis.call('HSET', key, field, args.value)
else
  redis.call('XHSETEX', key, 'PXAT', time.digits(deadline), 'FIELDS', 1, field, args.value)
end
for _, command in ipairs(afterwards) do redis.call(unpack(command)) end
return { 'imported', '' }
