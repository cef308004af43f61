-- Copies the value of a source to its target if the ledger allows it, and updates the ledger.
--
-- An `item` says where the value goes and where that is recorded:
-- { target, field, ledger, entry_name }.
local arguments = require('arguments')
local fingerprint = require('fingerprint')
local forms = require('forms')
local key_type = require('key_type')
local ledger = require('ledger')
local native_hash = require('native_hash')
local time = require('time')

local transfer = {}

-- Adds the options that `copy` takes to the argument types of a script.
function transfer.with_options(types)
  types.dry_run = arguments.flag
  types.delete_source = arguments.flag
  types.delete_superseded = arguments.flag
  types.allow_parent_ttl = arguments.flag
  -- Without it, whatever would take more memory than it frees is left undone, as 'no_room'.
  types.may_grow = arguments.flag
  return forms.with_options(types)
end

-- Returns what `forms` reads, with a `fingerprint` that is false if there is no target.
function transfer.read_target(options, item)
  local target = forms.of_target(options).read(options, item.target, item.field)
  target.fingerprint = target.value and fingerprint.of(target.value, target.deadline) or false
  return target
end

local function is_cut_short(options, item, target, deadline)
  if options.flattens or options.allow_parent_ttl then return false end
  if target.parent_type == key_type.NONE then return false end
  return time.is_before(time.key_expiry(item.target), deadline)
end

function transfer.mark_of_copy(options)
  return options.delete_source and ledger.COPIED or ledger.KEPT
end

-- Writes the ledger's entry and the target, or else neither and returns the error reply. A failed
-- script is not rolled back, so the entry goes first: if HSET could write it, HSET can restore it.
function transfer.write(options, item, entry, seen)
  ledger.write(item.ledger, item.entry_name, entry)
  local reply = forms.of_target(options).write(item.target, item.field, seen.value, seen.deadline)
  if forms.error_in(reply) then
    ledger.write(item.ledger, item.entry_name, seen.entry)
    return reply
  end
end

-- `seen` is the source as it was read: { value, deadline, fingerprint, entry, reverse_entry }.
--
-- Returns an error reply, { err }, or else { outcome, delete, entry }. `delete` says whether the
-- caller should delete the source. If there is an `entry`, the caller must write it to the ledger:
-- it belongs with that deletion, which must go ahead on a full server too.
function transfer.copy(options, item, seen)
  local target = transfer.read_target(options, item)
  if target.refusal == 'not_strings' then return { outcome = 'wrong_type' } end
  if target.refusal then return { outcome = target.refusal } end

  local outcome, mark =
    ledger.decide(seen.entry, seen.reverse_entry, seen.fingerprint, target.fingerprint)
  if not mark then return { outcome = outcome } end
  local is_new = mark .. seen.fingerprint ~= seen.entry
  if mark == ledger.KEPT or mark == ledger.COPIED and is_new then
    mark = transfer.mark_of_copy(options)
  end
  local entry = mark .. seen.fingerprint
  local writes = outcome == 'copied' or outcome == 'updated'
  if writes and not options.flattens and seen.deadline > time.LAST_DEADLINE then
    return { outcome = 'deadline_too_far' }
  end
  -- A field that is found equal serves as the copy, so it too must last as long as the flat key.
  local becomes_copy = writes or is_new and outcome == 'present'
  if becomes_copy and is_cut_short(options, item, target, seen.deadline) then
    return { outcome = 'parent_ttl' }
  end

  local result = { outcome = outcome, delete = outcome ~= 'conflict' and options.delete_source }
  if outcome == 'superseded' then result.delete = options.delete_superseded end
  if options.dry_run then return result end

  -- The parent is converted even if no field is written, because once the flat key is deleted
  -- no later run would find this parent.
  local converts = target.parent_type == key_type.NATIVE_HASH and outcome ~= 'conflict'
  local grows = writes or converts or is_new and not result.delete
  if grows and not options.may_grow then return { outcome = 'no_room' } end
  if converts then
    local conversion, failure = native_hash.convert(item.target, options.has_native_expiry)
    if conversion ~= 'converted' then return failure or { outcome = conversion } end
  end

  if result.delete and not writes then
    result.entry = entry
  elseif is_new then
    if writes then return transfer.write(options, item, entry, seen) or result end
    ledger.write(item.ledger, item.entry_name, entry)
  end
  return result
end

return transfer
