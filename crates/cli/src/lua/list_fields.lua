-- Lists one page of a hash. Replies with the key's type, the next cursor, and a list in which
-- each field's name is followed by the length of its value.
local arguments = require('arguments')
local key_type = require('key_type')

local args = arguments.read({
  key = arguments.key,
  cursor = arguments.bytes,
  with_native = arguments.flag,
})

local found = key_type.of(args.key)
local is_listed = found == key_type.XHASH or found == key_type.NATIVE_HASH and args.with_native
if not is_listed then return { found, '0', {} } end

local command = found == key_type.XHASH and 'XHSCAN' or 'HSCAN'
local cursor, items = unpack(redis.call(command, args.key, args.cursor, 'COUNT', 128))
for i = 2, #items, 2 do items[i] = #items[i] end
return { found, cursor, items }
