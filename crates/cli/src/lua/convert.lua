-- KEYS: the key. ARGV: FROMHASH or TOHASH; dry run; and what becomes of fields with a deadline:
-- 'keep', or on a server that cannot hold them 'refuse', 'delete' or 'persist';
-- and 1 if native hashes can hold them.
local key, direction, expiring = KEYS[1], ARGV[1], ARGV[3]
if type_of(key) ~= (direction == 'TOHASH' and 'xhash-ttl' or 'hash') then return { 'other', 0 } end

local names = {}
if expiring ~= 'keep' then
  for _, item in ipairs(redis.call('XHGETALL', key, 'WITHPTTL')) do
    if item[3] ~= -1 then names[#names + 1] = item[1] end
  end
  if #names > 0 and expiring == 'refuse' then return { 'refused', #names } end
end
if ARGV[2] == '1' then
  if direction == 'FROMHASH' and ARGV[4] == '1' then
    for _, name in ipairs(redis.call('HKEYS', key)) do
      local deadline = redis.call('HPEXPIRETIME', key, 'FIELDS', '1', name)[1]
      if deadline > LAST_DEADLINE then return { 'deadline_too_far', 0 } end
    end
  end
  return { 'converted', #names }
end

-- This does nothing to an xhash, but stops a user who may not convert before any field is lost.
if #names > 0 then redis.call('XHCONVERT', key, 'FROMHASH') end
for _, name in ipairs(names) do
  if expiring == 'delete' then
    redis.call('XHDEL', key, name)
  else
    redis.call('XHPERSIST', key, 'FIELDS', 1, name)
  end
end
local reply = redis.pcall('XHCONVERT', key, direction)
if is_too_far(reply) then return { 'deadline_too_far', 0 } end
if type(reply) == 'table' then return reply end
return { 'converted', #names }
