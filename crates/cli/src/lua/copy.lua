-- ARGV[4] and ARGV[5] are the value and deadline of a flat key in another slot, and ARGV[6] is what
-- its entry was known to be before they were read.
local value, deadline = ARGV[4], tonumber(ARGV[5])

-- Another run may have recorded a later state of the flat key since. Only reading it again can tell.
local entry = read_entry()
if entry ~= ARGV[6] and string.sub(entry, 2) ~= fingerprint(value, deadline) then
  return { 'reread', 0, entry }
end

local outcome, delete = place(value, deadline, entry)
if type(outcome) == 'table' then return outcome end
return { outcome, delete and 1 or 0, '' }
