-- Replies whether a flat key's parent is missing, and if it is, deletes the flat key on request.
local arguments = require('arguments')
local flat_key = require('flat_key')
local unlink = require('unlink')

local args = arguments.read({
  flat_key = arguments.key,
  parent = arguments.key,
  delete = arguments.flag,
})

local state = flat_key.state(args.flat_key)
if state ~= 'string' then return state end
if redis.call('EXISTS', args.parent) == 1 then return 'with_parent' end
local deleted = args.delete and unlink(args.flat_key)
return type(deleted) == 'table' and deleted or 'orphans'
