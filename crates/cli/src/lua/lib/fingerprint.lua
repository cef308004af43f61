-- A fingerprint is a digest of a value followed by the time at which it expires. Two are equal if
-- both the values and the times are. Ledgers store fingerprints, so their form must not change.
local time = require('time')

local fingerprint = {}

local DIGEST_LENGTH = 20

function fingerprint.of(value, expiry)
  return string.sub(redis.sha1hex(value), 1, DIGEST_LENGTH) .. time.digits(expiry)
end

function fingerprint.same_value(a, b)
  return string.sub(a, 1, DIGEST_LENGTH) == string.sub(b, 1, DIGEST_LENGTH)
end

return fingerprint
