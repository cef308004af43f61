-- A fingerprint is a digest of a value followed by the time at which it expires. Two are equal if
-- both the values and the times are. Ledgers store fingerprints, so their form must not change.
local time = require('time')

local fingerprint = {}

local DIGEST_LENGTH = 14
-- Later times count as this one, so that they fit a ledger. No field of an xhash is as late.
local LAST_TIME = 2 ^ 47

-- `sha1` is in hexadecimal, and may be cut short.
function fingerprint.join(sha1, expiry)
  return string.sub(sha1, 1, DIGEST_LENGTH) .. time.digits(math.min(expiry, LAST_TIME))
end

-- Returns the digest and the time.
function fingerprint.split(text)
  return string.sub(text, 1, DIGEST_LENGTH), tonumber(string.sub(text, DIGEST_LENGTH + 1))
end

function fingerprint.of(value, expiry)
  return fingerprint.join(redis.sha1hex(value), expiry)
end

function fingerprint.same_value(a, b)
  return string.sub(a, 1, DIGEST_LENGTH) == string.sub(b, 1, DIGEST_LENGTH)
end

return fingerprint
