-- Replies with the outcome if the source cannot be read. Otherwise with nil, its fingerprint, the
-- time at which it expires, its value, and its entry in the reverse ledger.
local arguments = require('arguments')
local fingerprint = require('fingerprint')
local source = require('source')

local args = source.read_arguments({ with_value = arguments.flag })

local state, value, expiry = source.read(args, args)
if state ~= 'found' then return { state, '', 0, '', '' } end
local sent = args.with_value and value or ''
return { false, fingerprint.of(value, expiry), expiry, sent, source.reverse_entry(args) }
