-- Reads one page of a hash, with all its names, values and deadlines from the same moment.
-- Replies with the key's type, the next cursor, the time at which the key expires, the present
-- time, and { name, value, deadline } for each field. Replies nil if the page exceeds `max_bytes`.
local arguments = require('arguments')
local key_type = require('key_type')
local time = require('time')

local args = arguments.read({
  key = arguments.key,
  cursor = arguments.bytes,
  with_values = arguments.flag,
  with_native = arguments.flag,
  has_native_expiry = arguments.flag,
  -- 0 means no limit.
  max_bytes = arguments.number,
})
local key = args.key

local found = key_type.of(key)
local is_xhash = found == key_type.XHASH
if not (is_xhash or found == key_type.NATIVE_HASH and args.with_native) then
  return { found, '0', time.MISSING, 0, {} }
end
local key_expiry = time.key_expiry(key)
if key_expiry == time.MISSING then return { key_type.NONE, '0', time.MISSING, 0, {} } end

local prefix = is_xhash and 'XH' or 'H'
local page = redis.call(prefix .. 'SCAN', key, args.cursor, 'COUNT', 256)
local items, fields, bytes = page[2], {}, 0
for i = 1, #items, 2 do
  local name, value = items[i], args.with_values and items[i + 1] or ''
  bytes = bytes + #name + #value
  if args.max_bytes > 0 and bytes > args.max_bytes then return false end
  local deadline = time.NEVER
  if is_xhash or args.has_native_expiry then
    deadline = redis.call(prefix .. 'PEXPIRETIME', key, 'FIELDS', '1', name)[1]
  end
  if deadline ~= time.MISSING then fields[#fields + 1] = { name, value, deadline } end
end
return { found, page[1], key_expiry, time.now(), fields }
