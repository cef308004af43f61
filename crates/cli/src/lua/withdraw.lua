-- Takes back a copy whose source changed or went while it was under way, unless the field has been
-- touched since. ARGV[4] is the copy's fingerprint.
-- A CONFIRMED copy stays: it may be another run of the tool that deleted the source.
if read_entry() ~= COPIED .. ARGV[4] then return 0 end
if type_of(parent) ~= 'xhash-ttl' or field_fingerprint('xhash-ttl') ~= ARGV[4] then return 0 end
redis.call('XHDEL', parent, field)
return redis.call('HSET', ledger, entry_name, '')
