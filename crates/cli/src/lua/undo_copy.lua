-- Deletes a field that was just copied, because its flat key changed or was deleted meanwhile.
-- A field that anyone has written since the copy is kept.
local arguments = require('arguments')
local key_type = require('key_type')
local ledger = require('ledger')
local migration = require('migration')

local args = arguments.read({
  ledger = arguments.key,
  parent = arguments.key,
  field = arguments.bytes,
  entry_name = arguments.bytes,
  fingerprint = arguments.bytes,
})

-- A copy marked CONFIRMED is kept too: another run of the tool may have deleted its flat key.
if ledger.read(args.ledger, args.entry_name) ~= ledger.COPIED .. args.fingerprint then return end
if key_type.of(args.parent) ~= key_type.XHASH then return end
if migration.field_fingerprint(args, key_type.XHASH) ~= args.fingerprint then return end
redis.call('XHDEL', args.parent, args.field)
ledger.write(args.ledger, args.entry_name, '')
