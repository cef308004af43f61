-- Decides whether a flat key's value becomes a field, and records the decision in the ledger.
-- KEYS: the ledger, the parent. ARGV: the options as words, the field, the entry's name.
--
-- An entry is a mark followed by the fingerprint that the source had when last seen.
local COPIED = 'c'
local CONFIRMED = 'd' -- copied, and seen again by a run that deletes the source
local EQUAL = 'e' -- the application had written the same value and deadline to the field
local SUPERSEDED = 's' -- the application had written another value or deadline to the field
local CONFLICT = 'x' -- the source and the field have both changed since the copy

local ledger, parent = KEYS[1], KEYS[2]
local field, entry_name = ARGV[2], ARGV[3]

local function option(name)
  return string.find(ARGV[1], name, 1, true) ~= nil
end

local dry_run, delete_source = option('dry-run'), option('delete-source')

local function read_entry()
  return redis.call('HGET', ledger, entry_name) or ''
end

local function same_value(a, b)
  return string.sub(a, 1, DIGEST_LENGTH) == string.sub(b, 1, DIGEST_LENGTH)
end

local function field_fingerprint(parent_type)
  if parent_type == 'none' then return false end
  if parent_type == 'hash' then
    local value = redis.call('HGET', parent, field)
    if not value then return false end
    if not option('native-expiry') then return fingerprint(value, -1) end
    local deadline = redis.call('HPEXPIRETIME', parent, 'FIELDS', '1', field)[1]
    return fingerprint(value, math.min(deadline, 2 ^ 53))
  end
  local value = redis.call('XHGET', parent, field)
  return value and fingerprint(value, redis.call('XHPEXPIRETIME', parent, 'FIELDS', '1', field)[1])
end

-- The outcome and the mark to record, from the fingerprints of the source and the field.
local function decide(source, current, entry)
  local mark, seen = string.sub(entry, 1, 1), string.sub(entry, 2)
  if seen == source then
    if mark == SUPERSEDED then return 'superseded', mark end
    if mark == CONFLICT then return 'conflict', mark end
    if mark == COPIED and delete_source then mark = CONFIRMED end
    return current and 'present' or 'spent', mark
  end
  if not current then
    -- A new deadline does not make a spent value new.
    if same_value(seen, source) then return 'conflict', CONFLICT end
    return 'copied', COPIED
  end
  if current == seen and (mark == COPIED or mark == CONFIRMED) then return 'updated', COPIED end
  if current == source then return 'present', EQUAL end
  if entry == '' or same_value(current, source) then return 'superseded', SUPERSEDED end
  return 'conflict', CONFLICT
end

local function write_field(value, deadline)
  if deadline == -1 then return redis.pcall('XHSET', parent, field, value) end
  return redis.pcall('XHSETEX', parent, 'PXAT', digits(deadline), 'FIELDS', '1', field, value)
end

-- The outcome, and whether the source is to be deleted; or an error reply.
local function place(value, deadline, entry)
  local parent_type = type_of(parent)
  if parent_type == 'hash' then
    if not option('convert-parents') then return 'native_parent' end
  elseif parent_type ~= 'none' and parent_type ~= 'xhash-ttl' then
    return 'wrong_type'
  end

  local source = fingerprint(value, deadline)
  local outcome, mark = decide(source, field_fingerprint(parent_type), entry)
  local writes = outcome == 'copied' or outcome == 'updated'
  local is_news = mark .. source ~= entry
  if writes and deadline > LAST_DEADLINE then return 'deadline_too_far' end
  -- An equal field stands in for a copy, so it too must last as long as the source.
  local stands_in = writes or mark == EQUAL and is_news
  if stands_in and parent_type ~= 'none' and not option('allow-parent-ttl') then
    local limit = key_deadline(parent)
    if limit ~= -1 and (deadline == -1 or deadline > limit) then return 'parent_ttl' end
  end

  -- Also when nothing is written: once the source is gone, no rerun would come back to this parent.
  if parent_type == 'hash' and outcome ~= 'conflict' and not dry_run then
    local reply = redis.pcall('XHCONVERT', parent, 'FROMHASH')
    if is_too_far(reply) then return 'deadline_too_far' end
    if type(reply) == 'table' then return reply end
  end

  if is_news and not dry_run then
    -- A script that fails is not rolled back, and neither write may stand without the other.
    -- The entry goes first, because the command that wrote it can also take it back.
    redis.call('HSET', ledger, entry_name, mark .. source)
    local reply = writes and write_field(value, deadline)
    if type(reply) == 'table' then
      redis.call('HSET', ledger, entry_name, entry)
      return reply
    end
  end
  if outcome == 'superseded' then return outcome, option('delete-superseded') end
  return outcome, outcome ~= 'conflict' and delete_source
end

