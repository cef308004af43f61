-- The entries of the ledger, in which `migrate` records what it did with each flat key.
--
-- An entry is a one-letter mark followed by the fingerprint that the flat key had when it was last
-- seen. The empty string means that it has not been seen. Ledgers outlive a run and a version of
-- the tool, so this form must not change.
local fingerprint = require('fingerprint')

local ledger = {
  COPIED = 'c',
  CONFIRMED = 'd', -- It was copied, and then seen again by a run that deletes flat keys.
  EQUAL = 'e', -- The application had written the same value and deadline to the field.
  SUPERSEDED = 's', -- The application had written another value or deadline to the field.
  CONFLICT = 'x', -- The flat key and the field have both changed since the copy.
}

function ledger.read(key, entry_name)
  return redis.call('HGET', key, entry_name) or ''
end

function ledger.write(key, entry_name, entry)
  redis.call('HSET', key, entry_name, entry)
end

-- Returns an entry's mark and fingerprint.
function ledger.split(entry)
  return string.sub(entry, 1, 1), string.sub(entry, 2)
end

-- Returns the outcome for a flat key, and the mark to record. `flat` and `field` are the present
-- fingerprints of the flat key and of its field; `field` is false if there is no such field.
function ledger.decide(entry, flat, field, deletes_flat_keys)
  local mark, seen = ledger.split(entry)
  if seen == flat then
    if mark == ledger.SUPERSEDED then return 'superseded', mark end
    if mark == ledger.CONFLICT then return 'conflict', mark end
    if mark == ledger.COPIED and deletes_flat_keys then mark = ledger.CONFIRMED end
    return field and 'present' or 'spent', mark
  end
  if not field then
    -- A value that was spent must not come back just because the flat key got a new TTL.
    if fingerprint.same_value(seen, flat) then return 'conflict', ledger.CONFLICT end
    return 'copied', ledger.COPIED
  end
  local was_copied = mark == ledger.COPIED or mark == ledger.CONFIRMED
  if field == seen and was_copied then return 'updated', ledger.COPIED end
  if field == flat then return 'present', ledger.EQUAL end
  if entry == '' or fingerprint.same_value(field, flat) then
    return 'superseded', ledger.SUPERSEDED
  end
  return 'conflict', ledger.CONFLICT
end

return ledger
