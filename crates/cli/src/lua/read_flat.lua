-- KEYS: a flat key. ARGV: 1 to return its value too.
local kind, value, deadline = read_flat(KEYS[1])
if kind ~= 'string' then return { kind, '', '', '' } end
return { kind, fingerprint(value, deadline), digits(deadline), ARGV[1] == '1' and value or '' }
