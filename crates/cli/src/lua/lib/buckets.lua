-- Keeps small records in a native hash, many to a field, because a field costs more than a record.
--
-- A record starts with its name, which is part of a digest. The fields 0, 1, 2... are buckets of
-- records, and the field `buckets` counts them once there are two. The table grows by linear
-- hashing: whenever a write leaves a bucket too long, the bucket whose turn it is splits in two.
-- Ledgers outlive a version of the tool, so this form must not change.
local buckets = {}

local NAME_BYTES = 9
local RECORD_BYTES = 23
local LONG_BUCKET_BYTES = 32 * RECORD_BYTES

-- By key, for as long as this script runs. A missing key has no buckets.
local counts = {}

local function count_of(key)
  if not counts[key] then
    counts[key] = tonumber(redis.call('HGET', key, 'buckets')) or redis.call('EXISTS', key)
  end
  return counts[key]
end

-- The number of buckets when this round of splits began: the last power of two up to `count`.
local function round_start(count)
  local _, exponent = math.frexp(count)
  return 2 ^ (exponent - 1)
end

local function bucket_number(name, count)
  local start = round_start(count)
  local number = struct.unpack('>I4', name) % (2 * start)
  return number < count and number or number - start
end

-- Returns the number and the text of a name's bucket, and where its record starts if it has one.
local function find(key, name)
  local number = bucket_number(name, math.max(count_of(key), 1))
  local bucket = redis.call('HGET', key, number) or ''
  local at = 0
  repeat
    at = string.find(bucket, name, at + 1, true)
  until not at or at % RECORD_BYTES == 1
  return number, bucket, at
end

local function split_next(key)
  local count = counts[key]
  local old = count - round_start(count)
  local bucket = redis.call('HGET', key, old) or ''
  local halves = { [old] = {}, [count] = {} }
  for at = 1, #bucket, RECORD_BYTES do
    local record = string.sub(bucket, at, at + RECORD_BYTES - 1)
    table.insert(halves[bucket_number(record, count + 1)], record)
  end
  local kept, moved = table.concat(halves[old]), table.concat(halves[count])
  redis.call('HSET', key, old, kept, count, moved, 'buckets', count + 1)
  counts[key] = count + 1
end

function buckets.exist(key)
  return count_of(key) > 0
end

-- Returns the 14 bytes that were stored under this digest, or nil.
function buckets.get(key, digest)
  local _, bucket, at = find(key, string.sub(digest, 1, NAME_BYTES))
  return at and string.sub(bucket, at + NAME_BYTES, at + RECORD_BYTES - 1)
end

function buckets.set(key, digest, bytes)
  local name = string.sub(digest, 1, NAME_BYTES)
  local number, bucket, at = find(key, name)
  at = at or #bucket + 1
  local before, after = string.sub(bucket, 1, at - 1), string.sub(bucket, at + RECORD_BYTES)
  redis.call('HSET', key, number, before .. name .. bytes .. after)
  counts[key] = math.max(counts[key], 1)
  if at > LONG_BUCKET_BYTES and at > #bucket then split_next(key) end
end

return buckets
