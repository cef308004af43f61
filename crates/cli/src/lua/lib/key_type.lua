-- The types of keys, as TYPE names them.
local key_type = { NONE = 'none', STRING = 'string', NATIVE_HASH = 'hash', XHASH = 'xhash-ttl' }

function key_type.of(key)
  return redis.call('TYPE', key).ok
end

return key_type
