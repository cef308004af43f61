-- Moves flat keys, each in one step. For each, KEYS has the parent and the flat key, and ARGV has
-- the field and the entry's name.
-- Three answers for each: the outcome, 1 if it was deleted, and an error. '' is none.
local function move(source)
  local kind, value, deadline = read_flat(source)
  if kind ~= 'string' then return kind end
  return place(value, deadline, read_entry())
end

local function message(failure)
  return type(failure) == 'table' and failure.err or failure
end

-- Errors are caught, because the keys before one stay moved and must be counted.
local answers = {}
for n = 1, (#ARGV - 1) / 2 do
  parent, field, entry_name = KEYS[2 * n], ARGV[2 * n], ARGV[2 * n + 1]
  local ok, outcome, delete = pcall(move, KEYS[2 * n + 1])
  local failure = ''
  if not ok or type(outcome) == 'table' then outcome, failure = '', message(outcome) end
  answers[3 * n - 2], answers[3 * n - 1], answers[3 * n] = outcome, delete and 1 or 0, failure
end

-- Deletions come last: a full server allows them, and refuses nothing after a script's first write.
for n = 1, #answers / 3 do
  if answers[3 * n - 1] == 1 and not dry_run then
    local reply = redis.pcall('UNLINK', KEYS[2 * n + 1])
    if type(reply) == 'table' then answers[3 * n - 1], answers[3 * n] = 0, reply.err end
  end
end
return answers
