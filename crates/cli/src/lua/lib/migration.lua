-- Copies the value of a flat key to its field if the ledger allows it, and updates the ledger.
--
-- A `target` says where the value goes and where that is recorded:
-- { parent, field, ledger, entry_name }.
local arguments = require('arguments')
local fingerprint = require('fingerprint')
local key_type = require('key_type')
local ledger = require('ledger')
local native_hash = require('native_hash')
local time = require('time')

local migration = {}

-- Adds the options that `copy` takes to the argument types of a script.
function migration.with_options(types)
  types.dry_run = arguments.flag
  types.has_native_expiry = arguments.flag
  types.delete_source = arguments.flag
  types.delete_superseded = arguments.flag
  types.convert_parents = arguments.flag
  types.allow_parent_ttl = arguments.flag
  return types
end

-- Returns false if the field does not exist.
function migration.field_fingerprint(target, parent_type, has_native_expiry)
  local parent, field = target.parent, target.field
  if parent_type == key_type.NONE then return false end
  local value = redis.call(parent_type == key_type.XHASH and 'XHGET' or 'HGET', parent, field)
  if not value then return false end
  local deadline = time.NEVER
  if parent_type == key_type.XHASH then
    deadline = redis.call('XHPEXPIRETIME', parent, 'FIELDS', '1', field)[1]
  elseif has_native_expiry then
    deadline = native_hash.deadline(parent, field)
  end
  return fingerprint.of(value, deadline)
end

local function write_field(target, value, deadline)
  local parent, field = target.parent, target.field
  if deadline == time.NEVER then return redis.pcall('XHSET', parent, field, value) end
  return redis.pcall('XHSETEX', parent, 'PXAT', time.digits(deadline), 'FIELDS', '1', field, value)
end

local function expires_before(key, deadline)
  local expiry = time.key_expiry(key)
  return expiry ~= time.NEVER and (deadline == time.NEVER or deadline > expiry)
end

-- `entry` is the flat key's present entry in the ledger. Returns { outcome, delete }, where
-- `delete` says whether the caller should delete the flat key, or else an error reply, { err }.
function migration.copy(options, target, value, deadline, entry)
  local parent_type = key_type.of(target.parent)
  local is_native = parent_type == key_type.NATIVE_HASH
  if is_native then
    if not options.convert_parents then return { outcome = 'native_parent' } end
  elseif parent_type ~= key_type.NONE and parent_type ~= key_type.XHASH then
    return { outcome = 'wrong_type' }
  end

  local flat = fingerprint.of(value, deadline)
  local field = migration.field_fingerprint(target, parent_type, options.has_native_expiry)
  local outcome, mark = ledger.decide(entry, flat, field, options.delete_source)
  local new_entry = mark .. flat
  local writes = outcome == 'copied' or outcome == 'updated'
  if writes and deadline > time.LAST_DEADLINE then return { outcome = 'deadline_too_far' } end
  -- A field that is found equal serves as the copy, so it too must last as long as the flat key.
  local becomes_copy = writes or mark == ledger.EQUAL and new_entry ~= entry
  if becomes_copy and parent_type ~= key_type.NONE and not options.allow_parent_ttl then
    if expires_before(target.parent, deadline) then return { outcome = 'parent_ttl' } end
  end

  -- The parent is converted even if no field is written, because once the flat key is deleted
  -- no later run would find this parent.
  if is_native and outcome ~= 'conflict' and not options.dry_run then
    local conversion, failure = native_hash.convert(target.parent, options.has_native_expiry)
    if conversion ~= 'converted' then return failure or { outcome = conversion } end
  end

  if new_entry ~= entry and not options.dry_run then
    -- The entry and the field must both be written or neither, and a failed script is not rolled
    -- back. The entry goes first: if HSET could write it, HSET can also restore the old one.
    ledger.write(target.ledger, target.entry_name, new_entry)
    local reply = writes and write_field(target, value, deadline)
    if type(reply) == 'table' then
      ledger.write(target.ledger, target.entry_name, entry)
      return reply
    end
  end
  if outcome == 'superseded' then
    return { outcome = outcome, delete = options.delete_superseded }
  end
  return { outcome = outcome, delete = outcome ~= 'conflict' and options.delete_source }
end

return migration
