-- Replies whether a source still has a fingerprint, and if it does, deletes the source on request.
local arguments = require('arguments')
local fingerprint = require('fingerprint')
local source = require('source')

local args = source.read_arguments({
  fingerprint = arguments.bytes,
  delete = arguments.flag,
  was_copied = arguments.flag,
})

local state, value, expiry = source.read(args, args)
if state ~= 'found' then return 'gone' end
if fingerprint.of(value, expiry) ~= args.fingerprint then return 'changed' end
if args.was_copied and not args.delete then source.erase_reverse_entry(args) end
local failure = args.delete and source.delete(args, args)
return failure and { err = failure } or 'same'
