-- Replies 1 if a source has an entry in the ledger.
local arguments = require('arguments')
local ledger = require('ledger')

local args = arguments.read({ ledger = arguments.key, entry_name = arguments.bytes })

return ledger.read(args.ledger, args.entry_name) ~= '' and 1 or 0
