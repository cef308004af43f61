-- Replies with a flat key's state, its fingerprint, the time at which it expires, and its value.
local arguments = require('arguments')
local fingerprint = require('fingerprint')
local flat_key = require('flat_key')

local args = arguments.read({ flat_key = arguments.key, with_value = arguments.flag })

local state, value, expiry = flat_key.read(args.flat_key)
if state ~= 'string' then return { state, '', 0, '' } end
return { state, fingerprint.of(value, expiry), expiry, args.with_value and value or '' }
