-- Turns an xhash or an xset into the server's own type. Each function returns the outcome and the
-- number of deadlines that the server cannot hold, or else an error reply.
local key_type = require('key_type')
local kinds = require('kinds')
local members = require('members')
local time = require('time')

local to_native = {}

-- `expiring` names the fields or members whose deadlines are in the way.
local function convert(options, found, native_name, expiring)
  local key, kind = options.key, kinds[found]
  if #expiring > 0 and options.expiring == 'refuse' then return 'has_deadlines', #expiring end
  if options.dry_run then return 'converted', #expiring end

  -- This does nothing to the key. It stops a user who may not convert before anything is lost.
  if #expiring > 0 then redis.call('XHCONVERT', key, 'FROM' .. native_name) end
  for first = 1, #expiring, members.AT_ONCE do
    local last = math.min(#expiring, first + members.AT_ONCE - 1)
    if options.expiring == 'delete' then
      redis.call(kind.remove, key, unpack(expiring, first, last))
    else
      local count = last - first + 1
      redis.call(kind.prefix .. 'PERSIST', key, kind.list, count, unpack(expiring, first, last))
    end
  end
  local reply = redis.pcall('XHCONVERT', key, 'TO' .. native_name)
  return type(reply) == 'table' and reply or 'converted', #expiring
end

function to_native.hash(options)
  local expiring = {}
  if not options.has_native_expiry then
    for _, field in ipairs(redis.call('XHGETALL', options.key, 'WITHPTTL')) do
      local name, time_left = field[1], field[3]
      if time_left ~= time.NEVER then expiring[#expiring + 1] = name end
    end
  end
  return convert(options, key_type.XHASH, 'HASH', expiring)
end

function to_native.set(options)
  -- The module refuses a set that has deadlines, and finds that out far sooner than a script can.
  if not options.dry_run and type(redis.pcall('XHCONVERT', options.key, 'TOSET')) == 'number' then
    return 'converted', 0
  end
  local expiring = {}
  members.each(options.key, key_type.XSET, function(name, deadline)
    if deadline == time.NEVER then return end
    expiring[#expiring + 1] = name
    return options.expiring == 'refuse'
  end)
  return convert(options, key_type.XSET, 'SET', expiring)
end

return to_native
