-- Turns a native hash into an xhash.
local time = require('time')

local native_hash = {}

-- Only for servers with native field expiry.
function native_hash.deadline(key, field)
  return math.min(redis.call('HPEXPIRETIME', key, 'FIELDS', '1', field)[1], time.LAST_EXACT)
end

-- Whether a field has a later deadline than an xhash can hold, which Valkey allows.
function native_hash.has_too_far_deadline(key)
  for _, field in ipairs(redis.call('HKEYS', key)) do
    if native_hash.deadline(key, field) > time.LAST_DEADLINE then return true end
  end
  return false
end

-- XHCONVERT has no error code of its own for a deadline that is too far, so the hash is examined.
-- A full server (the code OOM) or a missing permission stops the command before it sees a deadline.
local function failed_on_deadline(key, failure)
  if string.match(failure.err, '^%S+') ~= 'ERR' then return false end
  if not redis.acl_check_cmd('XHCONVERT', key, 'FROMHASH') then return false end
  local ok, too_far = pcall(native_hash.has_too_far_deadline, key)
  return ok and too_far
end

-- Returns 'converted' or 'deadline_too_far', or else nil and the server's error reply.
function native_hash.convert(key, has_native_expiry)
  local reply = redis.pcall('XHCONVERT', key, 'FROMHASH')
  if type(reply) ~= 'table' then return 'converted' end
  if has_native_expiry and failed_on_deadline(key, reply) then return 'deadline_too_far' end
  return nil, reply
end

return native_hash
