-- Replies with the most memory that converting a hash should take, or 0 if it needs no converting.
local arguments = require('arguments')
local key_type = require('key_type')

local args = arguments.read({ key = arguments.key, to_xhash = arguments.flag })

-- What a native hash spends on a field beside its name and value, if the field has a deadline.
local NATIVE_FIELD_BYTES = 128
-- A short field of an xhash.
local FIELD_BYTES = 16

local from = args.to_xhash and key_type.NATIVE_HASH or key_type.XHASH
if key_type.of(args.key) ~= from then return 0 end

-- A user may lack either command. Then the other one gives a guess.
local bytes = tonumber(redis.pcall('MEMORY', 'USAGE', args.key))
local fields = tonumber(redis.pcall(args.to_xhash and 'HLEN' or 'XHLEN', args.key))
bytes = bytes or (fields or 1) * NATIVE_FIELD_BYTES
if args.to_xhash then return bytes end
return bytes + (fields or bytes / FIELD_BYTES) * NATIVE_FIELD_BYTES
