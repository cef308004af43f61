-- ARGV[4] and ARGV[5] are the value and deadline of a flat key in another slot.
local outcome, delete = place(ARGV[4], tonumber(ARGV[5]))
if type(outcome) == 'table' then return outcome end
return { outcome, delete and 1 or 0 }
