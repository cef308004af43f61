-- The whole move in one step. KEYS[3] is the flat key.
local kind, value, deadline = read_flat(KEYS[3])
if kind ~= 'string' then return answer(kind) end
local outcome, delete = place(value, deadline)
if delete and not option('dry-run') then redis.call('UNLINK', KEYS[3]) end
return answer(outcome, delete)
