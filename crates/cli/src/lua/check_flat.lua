-- KEYS: a flat key. ARGV: the fingerprint it had, and 1 to delete it if that still holds.
local kind, value, deadline = read_flat(KEYS[1])
if kind ~= 'string' then return 'gone' end
if fingerprint(value, deadline) ~= ARGV[1] then return 'changed' end
if ARGV[2] == '1' then redis.call('UNLINK', KEYS[1]) end
return 'same'
