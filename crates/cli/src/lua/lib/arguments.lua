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
  local values, argv, bytes = {}, ARGV, arguments.bytes
  for name in pairs(list_types) do values[name] = {} end
  for i = 1, #argv, 2 do
    local name, value = argv[i], argv[i + 1]
    local list = list_types[name] and values[name]
    local parse = list_types[name] or types[name] or no_such_argument(nil, name)
    if parse ~= bytes then value = parse(value) end
    if value == nil then error('bad value for the argument ' .. name) end
    if list then list[#list + 1] = value else values[name] = value end
  end
  for name in pairs(types) do
    if values[name] == nil then error('missing argument ' .. name) end
  end
  return setmetatable(values, { __index = no_such_argument })
end

return arguments
