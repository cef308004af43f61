-- Deletes a key with UNLINK, or with DEL on a server that has UNLINK renamed or disabled.
-- Returns the server's reply, which may be an error. An ACL that bars UNLINK is obeyed.
return function(key)
  local reply = redis.pcall('UNLINK', key)
  if type(reply) == 'table' and string.find(reply.err, 'Unknown .*command') then
    return redis.pcall('DEL', key)
  end
  return reply
end
