-- One page of a hash: names, values and deadlines, all from the same moment.
-- KEYS: the key. ARGV: the cursor; 1 for values; for native hashes 'skip', 'plain' or 'expiring'.
local key, native = KEYS[1], ARGV[3]
local kind = type_of(key)
local prefix = kind == 'xhash-ttl' and 'XH' or kind == 'hash' and native ~= 'skip' and 'H'
if not prefix then return { kind, '0', -2, 0, {} } end
local limit = key_deadline(key)
if limit == -2 then return { 'none', '0', -2, 0, {} } end

local page = redis.call(prefix .. 'SCAN', key, ARGV[1], 'COUNT', 256)
local items, fields = page[2], {}
for i = 1, #items, 2 do
  local deadline = -1
  if prefix == 'XH' or native == 'expiring' then
    deadline = redis.call(prefix .. 'PEXPIRETIME', key, 'FIELDS', '1', items[i])[1]
  end
  if deadline ~= -2 then
    fields[#fields + 1] = { items[i], ARGV[2] == '1' and items[i + 1] or '', deadline }
  end
end
return { kind, page[1], limit, now_ms(), fields }
