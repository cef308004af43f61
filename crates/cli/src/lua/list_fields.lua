-- Lists one page of a hash. Replies with the key's type, the next cursor, and a list in which
-- each field's name is followed by the length of its value.
local arguments = require('arguments')
local key_type = require('key_type')

local args = arguments.read({
  key = arguments.key,
  cursor = arguments.bytes,
  with_native = arguments.flag,
})

local COUNT = 128

local found = key_type.of(args.key)
local cursor, items = '0', {}
if found == key_type.XHASH then
  local names
  cursor, names = unpack(redis.call('XHSCAN', args.key, args.cursor, 'COUNT', COUNT, 'NOVALUES'))
  for n, name in ipairs(names) do
    items[2 * n - 1], items[2 * n] = name, redis.call('XHSTRLEN', args.key, name)
  end
elseif found == key_type.NATIVE_HASH and args.with_native then
  -- Older servers have no NOVALUES.
  cursor, items = unpack(redis.call('HSCAN', args.key, args.cursor, 'COUNT', COUNT))
  for i = 2, #items, 2 do items[i] = #items[i] end
end
return { found, cursor, items }
