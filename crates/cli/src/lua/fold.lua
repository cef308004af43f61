-- Moves flat keys, each in one step. For each, KEYS has the parent and the flat key, and ARGV has
-- the field and the entry's name.
local answers = {}
for i = 2, #ARGV, 2 do
  parent, field, entry_name = KEYS[i], ARGV[i], ARGV[i + 1]
  local source = KEYS[i + 1]
  local outcome, value, deadline = read_flat(source)
  local delete = false
  if outcome == 'string' then outcome, delete = place(value, deadline, read_entry()) end
  if type(outcome) == 'table' then return outcome end
  if delete and not dry_run then redis.call('UNLINK', source) end
  answers[i - 1], answers[i] = outcome, delete and 1 or 0
end
return answers
