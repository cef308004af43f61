-- Replies whether a flat key still has a fingerprint, and if it does, deletes the key on request.
local arguments = require('arguments')
local fingerprint = require('fingerprint')
local flat_key = require('flat_key')

local args = arguments.read({
  flat_key = arguments.key,
  fingerprint = arguments.bytes,
  delete = arguments.flag,
})

local state, value, expiry = flat_key.read(args.flat_key)
if state ~= 'string' then return 'gone' end
if fingerprint.of(value, expiry) ~= args.fingerprint then return 'changed' end
if args.delete then redis.call('UNLINK', args.flat_key) end
return 'same'
