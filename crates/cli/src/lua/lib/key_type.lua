-- The types of keys, as XHTYPE names them.
local key_type = {
  NONE = 'none',
  STRING = 'string',
  NATIVE_HASH = 'hash',
  NATIVE_SET = 'set',
  SORTED_SET = 'zset',
  XHASH = 'xhash-ttl',
  XSET = 'xhash-set',
}

local function stop(failure, advice)
  error('cannot learn the type of the key (' .. failure.err .. '): ' .. advice, 0)
end

-- What TYPE says. Under the module's drop-in setting, it calls an xhash a hash and an xset a set.
function key_type.apparent(key)
  local reply = redis.pcall('TYPE', key)
  return reply.ok or stop(reply, 'the user needs +type, and under drop-in +xhash.type +xhtype')
end

local type_is_truthful = false

function key_type.of(key)
  local apparent = key_type.apparent(key)
  local may_be_disguised = apparent == key_type.NATIVE_HASH or apparent == key_type.NATIVE_SET
  if not may_be_disguised or type_is_truthful then return apparent end
  local real = redis.pcall('XHTYPE', key)
  if real.ok then return real.ok end
  -- drop-in works by rewriting TYPE to XHASH.TYPE. If that is missing or forbidden, it was the
  -- server's own TYPE that answered.
  if redis.pcall('XHASH.TYPE', key).ok then
    stop(real, 'under drop-in, TYPE hides xhashes and xsets, so the user needs +xhtype')
  end
  type_is_truthful = true
  return apparent
end

return key_type
