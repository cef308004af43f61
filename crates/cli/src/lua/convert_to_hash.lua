-- Turns one xhash into a native hash.
-- Replies with the outcome, and the number of fields whose deadline the server cannot hold.
local arguments = require('arguments')
local key_type = require('key_type')
local time = require('time')

local args = arguments.read({
  key = arguments.key,
  dry_run = arguments.flag,
  has_native_expiry = arguments.flag,
  -- What becomes of fields with a deadline on a server without native field expiry.
  expiring = arguments.one_of({ 'refuse', 'delete', 'persist' }),
})
local key = args.key

if key_type.of(key) ~= key_type.XHASH then return { 'other_type', 0 } end

local expiring = {}
if not args.has_native_expiry then
  for _, field in ipairs(redis.call('XHGETALL', key, 'WITHPTTL')) do
    local name, time_left = field[1], field[3]
    if time_left ~= time.NEVER then expiring[#expiring + 1] = name end
  end
end
if #expiring > 0 and args.expiring == 'refuse' then return { 'has_deadlines', #expiring } end
if args.dry_run then return { 'converted', #expiring } end

-- FROMHASH does nothing to an xhash. It stops a user who may not convert before any field is lost.
if #expiring > 0 then redis.call('XHCONVERT', key, 'FROMHASH') end
for _, name in ipairs(expiring) do
  if args.expiring == 'delete' then
    redis.call('XHDEL', key, name)
  else
    redis.call('XHPERSIST', key, 'FIELDS', 1, name)
  end
end
local reply = redis.pcall('XHCONVERT', key, 'TOHASH')
if type(reply) == 'table' then return reply end
return { 'converted', #expiring }
