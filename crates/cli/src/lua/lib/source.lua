-- Reads and deletes the source of a transfer: a flat key for `migrate`, a field for `flatten`.
--
-- An `item` is { source, field, reverse_ledger, entry_name }. The reverse ledger is that of the
-- other direction, in the source's slot. It may be left out.
local arguments = require('arguments')
local forms = require('forms')
local ledger = require('ledger')
local time = require('time')

local source = {}

-- For a script that works on one source. Its arguments serve as the item too.
function source.read_arguments(types)
  types.source = arguments.key
  types.field = arguments.bytes
  types.entry_name = arguments.bytes
  local args = arguments.read(forms.with_options(types), { reverse_ledger = arguments.key })
  args.reverse_ledger = args.reverse_ledger[1] or false
  return args
end

-- Returns 'found', 'gone' or 'not_strings', and for the first also the value and when it expires.
function source.read(options, item)
  local form = forms.of_source[options.flattens]
  local refusal, value, deadline = form.read(options, item.source, item.field)
  if not value then return refusal == 'not_strings' and refusal or 'gone' end
  if not options.flattens then return 'found', value, deadline end

  -- A field goes with its key, so the flat key must not outlive the key's TTL.
  local expiry = time.key_expiry(item.source)
  if expiry == time.MISSING then return 'gone' end
  return 'found', value, time.is_before(expiry, deadline) and expiry or deadline
end

function source.reverse_entry(item)
  return item.reverse_ledger and ledger.read(item.reverse_ledger, item.entry_name) or ''
end

-- For a source that has been copied or deleted: what the other direction saw is now out of date.
function source.erase_reverse_entry(item)
  if source.reverse_entry(item) ~= '' then
    ledger.write(item.reverse_ledger, item.entry_name, '')
  end
end

-- Returns the text of the error, if there is one.
function source.delete(options, item)
  local reply = forms.of_source[options.flattens].delete(item.source, item.field)
  if type(reply) == 'table' then return reply.err end
  -- Otherwise a run in the other direction would take this for a value that the application spent.
  if item.reverse_ledger then source.erase_reverse_entry(item) end
end

return source
