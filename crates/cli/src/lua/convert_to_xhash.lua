-- Turns one native hash into an xhash. Replies as convert_to_hash.lua does, but drops no deadline.
local arguments = require('arguments')
local key_type = require('key_type')
local native_hash = require('native_hash')

local args = arguments.read({
  key = arguments.key,
  dry_run = arguments.flag,
  has_native_expiry = arguments.flag,
})

if key_type.of(args.key) ~= key_type.NATIVE_HASH then return { 'other_type', 0 } end
if args.dry_run then
  local too_far = args.has_native_expiry and native_hash.has_too_far_deadline(args.key)
  return { too_far and 'deadline_too_far' or 'converted', 0 }
end
local outcome, failure = native_hash.convert(args.key, args.has_native_expiry)
return failure or { outcome, 0 }
