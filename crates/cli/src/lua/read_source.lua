-- Replies with a source's state, its fingerprint, the time at which it expires, its value, and its
-- entry in the reverse ledger.
local arguments = require('arguments')
local fingerprint = require('fingerprint')
local source = require('source')

local args, item = source.read_arguments({ with_value = arguments.flag })

local state, value, expiry = source.read(args, item)
if state ~= 'found' then return { state, '', 0, '', '' } end
local sent = args.with_value and value or ''
return { state, fingerprint.of(value, expiry), expiry, sent, source.reverse_entry(item) }
