-- Migrates the value of a flat key that is in another slot than its parent, and was read earlier.
-- Replies with the outcome, 1 if the flat key should be deleted, and its entry in the ledger.
-- The outcome is nil if nothing was decided, because the flat key must be read again.
local arguments = require('arguments')
local fingerprint = require('fingerprint')
local ledger = require('ledger')
local migration = require('migration')

local args = arguments.read(migration.with_options({
  ledger = arguments.key,
  parent = arguments.key,
  field = arguments.bytes,
  entry_name = arguments.bytes,
  value = arguments.bytes,
  deadline = arguments.number,
  -- What the tool knew the ledger's entry to be before it read the flat key.
  known_entry = arguments.bytes,
}))

-- If the entry has changed, another run may have seen a newer value than this one.
local entry = ledger.read(args.ledger, args.entry_name)
local _, seen = ledger.split(entry)
if entry ~= args.known_entry and seen ~= fingerprint.of(args.value, args.deadline) then
  return { false, 0, entry }
end

local options, target = args, args
local result = migration.copy(options, target, args.value, args.deadline, entry)
if result.err then return result end
return { result.outcome, result.delete and 1 or 0, entry }
