-- KEYS: a flat key and its parent. ARGV: 1 to delete an orphan.
local kind = type_of(KEYS[1])
if kind ~= 'string' then return kind == 'none' and 'gone' or 'not_strings' end
if redis.call('EXISTS', KEYS[2]) == 1 then return 'with_parent' end
if ARGV[1] == '1' then redis.call('UNLINK', KEYS[1]) end
return 'orphans'
