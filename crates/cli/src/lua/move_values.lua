-- Transfers sources that this script can reach together with their targets, each atomically.
-- Replies with three items for each: its outcome or nil, 1 if it was deleted, and an error or nil.
local arguments = require('arguments')
local fingerprint = require('fingerprint')
local ledger = require('ledger')
local source = require('source')
local transfer = require('transfer')

local args = arguments.read(
  transfer.with_options({ ledger = arguments.key, reverse_ledger = arguments.key }),
  {
    target = arguments.key,
    source = arguments.key,
    field = arguments.bytes,
    entry_name = arguments.bytes,
  }
)

local function copy(item)
  local state, value, deadline = source.read(args, item)
  if state ~= 'found' then return { outcome = state } end
  local reverse_entry = source.reverse_entry(item)
  item.entry = ledger.read(item.ledger, item.entry_name)
  local result = transfer.copy(args, item, {
    value = value,
    deadline = deadline,
    fingerprint = fingerprint.of(value, deadline),
    entry = item.entry,
    reverse_entry = reverse_entry,
  })
  local has_written = result.outcome == 'copied' or result.outcome == 'updated'
  if has_written and reverse_entry ~= '' and not args.dry_run then
    source.erase_reverse_entry(item)
  end
  return result
end

local function delete(item, entry)
  local failure = source.delete(args, item)
  if not failure and entry and entry ~= item.entry then
    ledger.write(item.ledger, item.entry_name, entry)
  end
  return { err = failure }
end

-- Errors are caught, because the sources before a failed one stay copied and must be counted.
local function caught(...)
  local _, result = pcall(...)
  -- A caught error is a string on some servers and an error reply on others.
  return type(result) == 'table' and result or { err = result }
end

local items, results = {}, {}
for n = 1, #args.source do
  items[n] = {
    source = args.source[n],
    target = args.target[n],
    field = args.field[n],
    ledger = args.ledger,
    reverse_ledger = args.reverse_ledger,
    entry_name = args.entry_name[n],
  }
  results[n] = caught(copy, items[n])
end

-- Deletions come last. A full server allows them, but it checks maxmemory only until a script's
-- first write, so an early deletion would let the later copies exceed the limit.
local reply = {}
for n, result in ipairs(results) do
  if result.delete and not args.dry_run then
    result.err = caught(delete, items[n], result.entry).err
    result.delete = not result.err
  end
  reply[3 * n - 2] = result.outcome or false
  reply[3 * n - 1] = result.delete and 1 or 0
  reply[3 * n] = result.err or false
end
return reply
