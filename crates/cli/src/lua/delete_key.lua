-- Deletes a key. Replies 1 if it existed.
local arguments = require('arguments')
local unlink = require('unlink')

return unlink(arguments.read({ key = arguments.key }).key)
