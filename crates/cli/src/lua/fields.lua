-- One page of a hash: names, values and deadlines, all from the same moment.
-- KEYS: the key. ARGV: the cursor; 1 for values; for native hashes 'skip', 'plain' or 'expiring';
-- and a number of bytes, or 0 for any. The answer for a page with more than that is nil.
local key, native = KEYS[1], ARGV[3]
local kind = type_of(key)
local prefix = kind == 'xhash-ttl' and 'XH' or kind == 'hash' and native ~= 'skip' and 'H'
if not prefix then return { kind, '0', -2, 0, {} } end
local limit = key_deadline(key)
if limit == -2 then return { 'none', '0', -2, 0, {} } end

local page = redis.call(prefix .. 'SCAN', key, ARGV[1], 'COUNT', 256)
local items, fields = page[2], {}
local bytes, most_bytes = 0, tonumber(ARGV[4])
for i = 1, #items, 2 do
  local value = ARGV[2] == '1' and items[i + 1] or ''
  bytes = bytes + #items[i] + #value
  if most_bytes > 0 and bytes > most_bytes then return false end
  local deadline = -1
  if prefix == 'XH' or native == 'expiring' then
    deadline = redis.call(prefix .. 'PEXPIRETIME', key, 'FIELDS', '1', items[i])[1]
  end
  if deadline ~= -2 then
    fields[#fields + 1] = { items[i], value, deadline }
  end
end
return { kind, page[1], limit, now_ms(), fields }
