-- Writes fields that have no deadline, which the module's default-ttl setting would give one.
local key_type = require('key_type')
local time = require('time')

local lasting = {}

-- Takes away the deadline that a field has just been given, if any. Returns an error reply if it
-- cannot. Asking first spares users the right to persist on servers without the setting.
local function persist(prefix, key, field)
  if redis.pcall(prefix .. 'PEXPIRETIME', key, 'FIELDS', '1', field)[1] == time.NEVER then
    return
  end
  -- A native hash gets the default only under drop-in, where XHPERSIST serves it too.
  local failure = redis.pcall('XHPERSIST', key, 'FIELDS', '1', field).err
  local advice = ': to keep default-ttl off a field, the user needs +xhpexpiretime +xhpersist'
  return failure and { err = failure .. advice }
end

-- `prefix` is 'XH' or 'H'. Returns the server's reply, which may be an error.
function lasting.write(prefix, key, field, value, has_native_expiry)
  local added = redis.pcall(prefix .. 'SET', key, field, value)
  if type(added) == 'table' then return added end
  -- A default deadline may have turned a native hash into an xhash.
  if prefix == 'H' and key_type.of(key) == key_type.XHASH then prefix = 'XH' end
  local failure = (prefix == 'XH' or has_native_expiry) and persist(prefix, key, field)
  -- If it stayed, the next run would take it for the application's and leave it to expire.
  if failure and added == 1 then redis.pcall(prefix .. 'DEL', key, field) end
  return failure or added
end

return lasting
