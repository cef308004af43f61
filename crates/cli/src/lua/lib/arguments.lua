-- Reads the named arguments of a script. ARGV holds pairs of a name and a value.
-- A name that is unknown or missing is an error, so the tool and a script cannot disagree silently.
local arguments = {}

-- The types. Each turns the text of a value into a Lua value, or into nil if it is invalid.

-- The value is the key's position in KEYS, where the server needs the key itself to be.
function arguments.key(text)
  return KEYS[tonumber(text)]
end

function arguments.bytes(text)
  return text
end

arguments.number = tonumber

function arguments.flag(text)
  if text == '0' or text == '1' then return text == '1' end
end

function arguments.one_of(words)
  return function(text)
    for _, word in ipairs(words) do
      if word == text then return word end
    end
  end
end

local function no_such_argument(_, name)
  error('the script has no argument ' .. name)
end

-- Returns the values by name. `types` gives the type of each argument that comes once.
-- `list_types` does so for those that may come many times, whose values are returned as lists.
function arguments.read(types, list_types)
  list_types = list_types or {}
  local values, argv = {}, ARGV
  for name in pairs(list_types) do values[name] = {} end
  for i = 1, #argv, 2 do
    local name = argv[i]
    local parse = types[name] or list_types[name] or no_such_argument(nil, name)
    local value = parse(argv[i + 1])
    if value == nil then error('bad value for the argument ' .. name) end
    if types[name] then values[name] = value else table.insert(values[name], value) end
  end
  for name in pairs(types) do
    if values[name] == nil then error('missing argument ' .. name) end
  end
  return setmetatable(values, { __index = no_such_argument })
end

return arguments
