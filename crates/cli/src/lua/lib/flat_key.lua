-- Reads a flat key: a string key such as user:123:otp, which could be a field of user:123.
local key_type = require('key_type')
local time = require('time')

local flat_key = {}

-- Returns 'string', 'gone' or 'not_strings'.
function flat_key.state(key)
  local found = key_type.apparent(key)
  if found == key_type.STRING then return 'string' end
  return found == key_type.NONE and 'gone' or 'not_strings'
end

-- Returns the state, and for a string also its value and the time at which its TTL runs out.
function flat_key.read(key)
  local state = flat_key.state(key)
  if state ~= 'string' then return state end
  local expiry = time.key_expiry(key)
  if expiry == time.MISSING then return 'gone' end
  return state, redis.call('GET', key), expiry
end

return flat_key
