-- Migrates flat keys that this script can reach together with their parents, each atomically.
-- Replies with three items for each: its outcome or nil, 1 if it was deleted, and an error or nil.
local arguments = require('arguments')
local flat_key = require('flat_key')
local ledger = require('ledger')
local migration = require('migration')

local args = arguments.read(migration.with_options({ ledger = arguments.key }), {
  parent = arguments.key,
  flat_key = arguments.key,
  field = arguments.bytes,
  entry_name = arguments.bytes,
})

local function copy(n)
  local state, value, expiry = flat_key.read(args.flat_key[n])
  if state ~= 'string' then return { outcome = state } end
  local target = {
    parent = args.parent[n],
    field = args.field[n],
    ledger = args.ledger,
    entry_name = args.entry_name[n],
  }
  return migration.copy(args, target, value, expiry, ledger.read(target.ledger, target.entry_name))
end

-- Errors are caught, because the keys before a failed one stay copied and must be counted.
local results = {}
for n = 1, #args.flat_key do
  local _, result = pcall(copy, n)
  -- A caught error is a string on some servers and an error reply on others.
  results[n] = type(result) == 'table' and result or { err = result }
end

-- Deletions come last. A full server allows them, but it checks maxmemory only until a script's
-- first write, so an early deletion would let the later copies exceed the limit.
local reply = {}
for n, result in ipairs(results) do
  if result.delete and not args.dry_run then
    local unlinked = redis.pcall('UNLINK', args.flat_key[n])
    if type(unlinked) == 'table' then result.delete, result.err = false, unlinked.err end
  end
  reply[3 * n - 2] = result.outcome or false
  reply[3 * n - 1] = result.delete and 1 or 0
  reply[3 * n] = result.err or false
end
return reply
