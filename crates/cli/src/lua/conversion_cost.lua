-- Replies with the most memory that converting a key should take, or 0 if it needs no converting.
local arguments = require('arguments')
local key_type = require('key_type')
local kinds = require('kinds')

local args = arguments.read(
  { key = arguments.key, to_module = arguments.flag },
  { from = arguments.bytes }
)

-- What a native type spends on a field or member beside its bytes, if it has a deadline or a score.
local NATIVE_FIELD_BYTES = 128
-- A short field of an xhash.
local FIELD_BYTES = 16

local found = key_type.of(args.key)
if not arguments.one_of(args.from)(found) then return 0 end

-- A user may lack either command. Then the other one gives a guess.
local bytes = tonumber(redis.pcall('MEMORY', 'USAGE', args.key))
local length = found == key_type.SORTED_SET and 'ZCARD' or kinds[found].length
local fields = tonumber(redis.pcall(length, args.key))
bytes = bytes or (fields or 1) * NATIVE_FIELD_BYTES
-- A native set may hold a number in as little as two bytes.
if args.to_module and found == key_type.NATIVE_SET then
  return bytes + (fields or bytes / 2) * FIELD_BYTES
end
if args.to_module then return bytes end
return bytes + (fields or bytes / FIELD_BYTES) * NATIVE_FIELD_BYTES
