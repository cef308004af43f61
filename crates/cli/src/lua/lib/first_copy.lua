-- A short cut past `transfer.copy` for nearly every key of a migration: a flat key that no ledger
-- has, whose field does not exist yet. It spares the server about a fifth of its work.
local buckets = require('buckets')
local fingerprint = require('fingerprint')
local key_type = require('key_type')
local ledger = require('ledger')
local time = require('time')
local transfer = require('transfer')

local first_copy = {}

function first_copy.applies(options)
  local writes_fields = options.may_grow and not options.flattens and not options.dry_run
  return writes_fields and not buckets.exist(options.reverse_ledger)
end

-- Returns true if it copied the key, or the error reply if it could not. If the key is not of that
-- plain kind, it changes nothing and returns nil.
function first_copy.try(options, flat_key, parent, field, entry_name)
  if ledger.read(options.ledger, entry_name) ~= '' then return end
  local deadline, value = time.key_expiry(flat_key), redis.pcall('GET', flat_key)
  if type(value) ~= 'string' or deadline == time.MISSING or deadline > time.LAST_DEADLINE then
    return
  end
  local parent_type = key_type.of(parent)
  if parent_type == key_type.XHASH then
    if redis.call('XHGET', parent, field) or time.key_expiry(parent) ~= time.NEVER then return end
  elseif parent_type ~= key_type.NONE then
    return
  end

  local item = { ledger = options.ledger, entry_name = entry_name, target = parent, field = field }
  local entry = transfer.mark_of_copy(options) .. fingerprint.of(value, deadline)
  local seen = { value = value, deadline = deadline, entry = '' }
  return transfer.write(options, item, entry, seen) or true
end

return first_copy
